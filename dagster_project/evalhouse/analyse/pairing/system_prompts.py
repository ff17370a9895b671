"""Runs' system prompts, in SQL. They are compared by hash: DuckDB cannot spill joined texts."""

PROMPT_PARTS = """(
    select run_id, position, content
    from conversation_messages
    where role in ('system', 'developer') and content != '[expired]'
)"""
"""The messages that make up each run's system prompt."""
PROMPT_TEXT = "string_agg(content, e'\\n\\n' order by position)"
"""The aggregate that joins one run's `PROMPT_PARTS`. Use it on a few runs only."""


def prompt_hashes(runs: str) -> str:
    """The query for `run_id` and `system_prompt`, a hash, of those `runs` that have one."""
    return f"""
    select run_id, bit_xor(hash(hash(place, part))) as system_prompt
    from (
        select run_id, part, row_number() over (partition by run_id order by position) as place
        from (select run_id, position, hash(content) as part from {PROMPT_PARTS})
        semi join {runs} using (run_id)
    )
    group by run_id
    """
