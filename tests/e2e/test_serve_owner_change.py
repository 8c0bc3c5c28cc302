"""`serve --user-header` when a job that a user has already seen stops being theirs alone."""

import pytest
from servers import Server
from user_world import HEADER, OTHER, RANGE, SIGN_ON, job

pytestmark = pytest.mark.reading

LISTS = ("jobs?", "jobs?fold=1&choices=1&by=account&", "jobs?host=n1&by=user&", "jobs.csv?")


@pytest.mark.parametrize("kind", ["folder", "old_clickhouse", "new_clickhouse"])
def test_no_index_or_earlier_row_keeps_a_job_in_a_users_lists(request, shell, kind):
    database = None if kind == "folder" else request.getfixturevalue(kind).database()

    def store(name, recording):
        path = recording.write(shell.folder / f"{name}.jvr")
        if database:
            database.push(shell, path)

    def ask(path):
        return server.ask(f"/api/{path}", headers={HEADER: "ada"})

    def lists():
        return [ask(f"{path}from={RANGE['from']}&to={RANGE['to']}").text for path in LISTS]

    store("own", job("100", "ada", array_task="100_1"))
    server = Server(shell, *(database.flags if database else ("--dir", ".")), *SIGN_ON)
    before = lists()
    store("first", job("101", "ada", account="maths", array_task="100_2"))
    assert all("maths" in text for text in lists())
    assert ask("job?job=101").status == 200
    store("second", job("101", OTHER, host="n2"))
    assert lists() == before
    assert ask("job?job=101").status == 404
