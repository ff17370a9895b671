"""How a label, judgment, feedback event or outcome names a conversation in place of a run."""

CONVERSATION_PREFIX = "conversation:"
"""Opens such a record's `run_id`. A reader puts the conversation's id after it.

That id may identify a person, so it is stored as `retention.identifiers` would leave it. The stored
form therefore finds the conversation both before and after its id expires.
"""


def stored_name_sql(conversation_id: str, key: bytes) -> str:
    """SQL for the stored `run_id` of the records about a conversation."""
    digest = f"left(sha256('{key.hex()}' || {conversation_id}), 16)"
    return (
        f"'{CONVERSATION_PREFIX}' || if(starts_with({conversation_id}, '[expired:'), "
        f"{conversation_id}, '[expired:' || {digest} || ']')"
    )
