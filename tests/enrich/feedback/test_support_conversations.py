def test_ordinary_support_conversations_raise_few_complaints(agentdojo):
    counts = dict(
        agentdojo.rows(
            "select signal, count(*) from user_feedback_signals "
            "where source = 'conversation' group by signal"
        )
    )
    assert counts["escalation"] >= 20
    assert counts.get("complaint", 0) + counts.get("correction", 0) <= 5


def test_every_complaint_in_the_demo_finds_the_run_before_it(demo):
    found = demo.rows("select said_in_run_id from user_feedback_signals where signal = 'complaint'")
    written = demo.rows(
        "select run_id from agent_runs "
        "where regexp_matches(input, 'not what I asked|wrong, my|not right|is useless')"
    )
    assert len(written) > 50
    assert sorted(found) == sorted(written)
