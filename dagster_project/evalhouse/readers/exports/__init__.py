"""The exports of tracing and evaluation tools."""

from evalhouse.readers.exports import inspect_log, langfuse, langsmith, mlflow, openai_agents
from evalhouse.readers.format import FileFormat, Format, JsonFormat

FORMATS: tuple[Format, ...] = (
    JsonFormat("openai-agents", openai_agents.recognises, openai_agents.read),
    JsonFormat("mlflow", mlflow.recognises, mlflow.read),
    JsonFormat("inspect", inspect_log.recognises_json, inspect_log.read_json),
    JsonFormat("langsmith", langsmith.recognises, langsmith.read),
    JsonFormat("langfuse", langfuse.recognises, langfuse.read),
    FileFormat("inspect", inspect_log.recognises_archive, inspect_log.read_archive),
    FileFormat("langfuse", langfuse.recognises_csv, langfuse.read_csv),
)
