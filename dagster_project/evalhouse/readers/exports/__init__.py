"""The exports of tracing and evaluation tools."""

from evalhouse.readers.exports import (
    atif,
    claude_code,
    inspect_log,
    langfuse,
    langsmith,
    mlflow,
    openai_agents,
    promptfoo,
    tau2,
)
from evalhouse.readers.format import FileFormat, Format, JsonFormat, LogFormat

FORMATS: tuple[Format, ...] = (
    JsonFormat("openai-agents", openai_agents.recognises, openai_agents.read),
    JsonFormat("mlflow", mlflow.recognises, mlflow.read),
    JsonFormat("inspect", inspect_log.recognises_json, inspect_log.read_json),
    JsonFormat("langsmith", langsmith.recognises, langsmith.read),
    JsonFormat("langfuse", langfuse.recognises, langfuse.read),
    JsonFormat("atif", atif.recognises, atif.read),
    JsonFormat("tau2-bench", tau2.recognises, tau2.read),
    LogFormat("promptfoo", promptfoo.recognises, promptfoo.entries, promptfoo.join),
    LogFormat("claude-code", claude_code.recognises, claude_code.entries, claude_code.join),
    FileFormat("inspect", inspect_log.recognises_archive, inspect_log.read_archive),
    FileFormat("langfuse", langfuse.recognises_csv, langfuse.read_csv),
)
