"""Opens a piece of an input file and hands it to the reader for its kind."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from evalhouse.core.errors import BuildError, ForeignFileError
from evalhouse.core.plugins import PluginHost
from evalhouse.core.records import Record, Rejection
from evalhouse.ingest.content_hash import hash_piece
from evalhouse.ingest.opening import open_input, read_whole
from evalhouse.ingest.own_reader import ReaderLostError, own_values, reader_plugin
from evalhouse.ingest.pieces import Piece
from evalhouse.readers.parts import reason_for
from evalhouse.readers.traces import TraceReader

MAX_REJECTIONS_IN_A_ROW = 100_000
_HOPELESS = (
    "{:,} records in a row were rejected, so the rest was not read. Mend the file, or move it away."
)


class PieceReader:
    """Iterates over a piece's records, unredacted. No fault in the file raises an error.

    Attributes:
        traces: Knows the line and the amount read, while a trace file is being read.
        is_unreadable: Whether the system refused the file, or the user's reader never returned.
            Either may pass without an edit.
        unended_table: The content of a table whose last line has no end. Tasks need no such care,
            since each reading of their file replaces the one before.
        piece_hash: Of the very bytes that were read, if the piece is not the whole file.
    """

    def __init__(self, root: Path, piece: Piece, host: PluginHost) -> None:
        source = piece.file.source
        self._root = root
        self._piece = piece
        self._host = host
        self.traces = TraceReader(source.built_in_format if source else None)
        self.is_unreadable = False
        self.unended_table: bytes | None = None
        self.piece_hash: bytes | None = None

    def __iter__(self) -> Iterator[Record]:
        piece = self._piece
        try:
            with open_input(self._root, piece.file, piece.start, piece.end) as stream:
                if piece.end is not None:
                    self.piece_hash = hash_piece(stream)
                streak = 0
                for record in self._records(stream):
                    streak = streak + 1 if type(record) is Rejection else 0
                    if streak > MAX_REJECTIONS_IN_A_ROW:
                        raise ForeignFileError(_HOPELESS.format(MAX_REJECTIONS_IN_A_ROW))
                    yield record
        except BuildError:
            raise  # no fault of the file
        except ForeignFileError as error:
            yield Rejection(
                reason_for(error), None, error.mentions, is_cut_off=bool(error.mentions)
            )
        except Exception as error:
            is_refused = isinstance(error, OSError) and error.errno is not None
            self.is_unreadable = is_refused or isinstance(error, ReaderLostError)
            yield Rejection(reason_for(error), is_cut_off=True)

    def _records(self, stream: BinaryIO) -> Iterator[Record]:
        kind, source = self._piece.file.kind, self._piece.file.source
        if source and source.reader:
            function = partial(own_values, self._host, reader_plugin(source.reader, self._root))
            return self.traces.read_with(function, read_whole(stream))
        is_described = source is not None and bool(source.fields or source.set)
        may_be_export = kind != "tasks" and not is_described
        if kind == "traces" or (may_be_export and self.traces.knows(stream)):
            return self.traces.read(stream)
        from evalhouse.readers.contracts import check_task
        from evalhouse.readers.tables import read_table

        content = read_whole(stream)
        if kind != "tasks" and not content.endswith((b"\n", b"\r")):
            self.unended_table = content
        fields, given = (source.renames, source.values) if source else ({}, {})
        return read_table(kind, content, fields=fields, given=given, check_task=check_task)
