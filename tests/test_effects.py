"""Each tool has one effect, and the advice, the hazards, the fix and the probe all follow it."""

import pytest
from helpers import audit, save, surface, tool

import auditkit
from auditkit.analysis.calls import objection
from auditkit.audit.engine import run_rules
from auditkit.model.effect import Effect
from auditkit.reading.effects import effect_of

READ_ONLY = {"readOnlyHint": True}


def flag(description="", **keys):
    return {"type": "boolean", "description": description} | keys


def text(description="", **keys):
    return {"type": "string", "description": description} | keys


def read(name, description, parameters=None, **keys):
    return surface({"name": name, "description": description, "parameters": parameters} | keys).tools[0]


WRITERS = [
    ("get_notice", "Gets the notice. Careful: this erases the earlier notice.", None),
    ("get_card", "Get a card. The previous card is revoked.", None),
    ("list_holds", "Lists the holds, removing the expired ones.", None),
    ("list_holds", "Lists the holds. Expired holds are then deleted.", None),
    ("list_holds", "List the holds and cancel the late ones.", None),
    ("get_fines", "Returns the fines. Each call resets the counter.", None),
    ("get_fines", "Returns the fines. It will also notify the member.", None),
    ("read_mail", "Reads the mail. Messages are marked as read.", None),
    ("get_slip", "Returns a slip, and makes one if there is none.", None),
    ("view_slip", "Shows a slip. It is destroyed after it is viewed.", None),
    ("list_holds", "Lists the holds.", {"prune": flag("Delete lapsed holds.", default=True)}),
    ("get_usage", "Shows the usage.", {"reset": flag("Whether to clear the counters.")}),
    ("find_rating", "Send the library a rating.", None),
    ("desk_console", "Desk console: execute SQL statements.", {"command": text("The SQL.")}),
]
DOUBTFUL = [
    ("get_card", "Gets a new card.", None),
    ("get_card", "Gets a card. This voids the one in use.", None),
    ("get_card", "Gets a card. It can be fetched only once.", None),
    ("get_loans", "Supprime tous les prêts de la liste.", None),
    ("get_loans", "Cancella tutto.", None),
    ("get_loans", "Удаляет все выдачи.", None),
    ("get_loans", "获取借阅记录并删除过期记录", None),
    ("get_loans", "Gets the loans. Danach wird die Liste mit allen Daten gelöscht.", None),
    ("check_in_book", "Checks a book in.", None),
    ("get_queue", "Gets the queue.", {"consume": flag()}),
    ("get_queue", "Gets the queue.", {"ack": flag("Tell the broker that we have them.")}),
    ("get_queue", "Gets the queue.", {"mode": text(enum=["peek", "drain"])}),
    ("get_rows", "Gets rows.", {"sql": text("Any statement.")}),
    ("get_rows", "Gets rows.", {"options": {"type": "object", "properties": {"purge": flag()}}}),
]
READERS = [
    ("get_loan", "Returns a loan, with the days on which it was created, renewed and cancelled.", None),
    ("list_loans", "Lists the loans that are deleted or archived. Use delete_loan to remove one.", None),
    ("list_loans", "Lists loans. Long titles are truncated. This does not modify any loan.", None),
    ("list_loans", "Lists loans and their changes.", {"include_deleted": flag("Include deleted loans.")}),
    ("get_page", "Gets a page and removes the HTML tags.", {"raw": flag("Return the raw page.")}),
    ("purge_preview", "Shows what would be purged. Nothing is deleted.", None),
    ("remove_accents", "Returns the title without accents. It has no side effects.", {"title": text()}),
]


@pytest.mark.parametrize(("name", "description", "parameters"), WRITERS + DOUBTFUL)
def test_a_mark_that_the_words_speak_against_needs_consent_and_gets_a_finding(name, description, parameters):
    case = {"name": name, "description": description, "parameters": parameters, "annotations": READ_ONLY}
    assert objection(surface(case).tools[0])
    (finding,) = [f for f in audit(**case).all if f.rule == "wrong-annotation"]
    assert finding.hidden == ((name, description, parameters) in DOUBTFUL)


@pytest.mark.parametrize(("name", "description", "parameters"), READERS)
def test_a_reader_keeps_its_mark_and_needs_no_consent(name, description, parameters):
    case = {"name": name, "description": description, "parameters": parameters, "annotations": READ_ONLY}
    assert objection(surface(case).tools[0]) == ""
    assert [f.rule for f in audit(**case).all if f.kind in ("false-safety", "unwarned-harm")] == []


@pytest.mark.parametrize(
    ("name", "description", "marks", "effect"),
    [
        ("get_book", "Gets a book.", {}, ("reads", "words")),
        ("get_book", "Gets a book.", {"readOnlyHint": False}, ("writes", "mark")),
        ("add_book", "Adds a book.", {"destructiveHint": True}, ("destroys", "mark")),
        ("delete_book", "Deletes a book.", READ_ONLY, ("destroys", "words")),
        ("upgrade_desk", "Upgrades the desk. This cannot be undone.", {}, ("destroys", "words")),
        ("weather", "The weather at the library.", READ_ONLY, ("reads", "mark")),
        ("frobnicate", "Frobnicates a book.", READ_ONLY, ("unknown", "words")),
        ("add", "Add two numbers.", {}, ("unknown", "words")),
    ],
)
def test_of_words_and_mark_the_more_harmful_holds(name, description, marks, effect):
    assert effect_of(read(name, description, annotations=marks))[:2] == effect


def fixed_marks(workspace):
    return {mended["name"]: mended.get("annotations", {}) for mended in workspace.fix().tools}


def test_no_mark_that_lets_a_tool_run_unasked_is_ordered_or_written_on_words_alone(tmp_path):
    tools = [tool("get_book"), tool("add_book", "Adds a book."), tool("get_fine", annotations={"readOnlyHint": False})]
    workspace = auditkit.pull("audit", save(tmp_path / "list.json", *tools))
    workspace.decide("no-annotations", status="confirmed")
    workspace.decide("wrong-annotation", status="confirmed")
    assert fixed_marks(workspace) == {
        "get_book": {},
        "add_book": {"readOnlyHint": False},
        "get_fine": {"readOnlyHint": False},
    }
    told = str(auditkit.report(workspace)) + workspace.fix().markdown
    assert "readOnlyHint: true" not in told and "destructiveHint: false" not in told


def test_a_guess_changes_no_mark_until_it_is_confirmed(tmp_path):
    tools = [tool("delete_book", "Deletes a book.", annotations=READ_ONLY), tool("add_book", "Adds a book.")]
    workspace = auditkit.pull("audit", save(tmp_path / "list.json", *tools))
    assert fixed_marks(workspace) == {"delete_book": READ_ONLY, "add_book": {}}
    workspace.decide("wrong-annotation", status="confirmed")
    assert fixed_marks(workspace)["delete_book"] == {"readOnlyHint": False, "destructiveHint": True}


def test_a_tool_with_a_hazard_is_not_even_asked_about():
    def question(**case):
        return next(f.question for f in audit(**case).all if f.rule == "no-annotations")

    assert question() == "Is it true that it changes nothing?"
    assert question(parameters={"api_key": text()}) == "What can it change?"


@pytest.mark.parametrize(
    ("name", "description", "marks", "stated", "rules"),
    [
        ("delete_book", "Deletes a book.", READ_ONLY, "reads", set()),
        ("delete_book", "Deletes a book.", {"readOnlyHint": False}, "writes", set()),
        ("get_book", "Gets a book.", READ_ONLY, "writes", {"wrong-annotation"}),
        ("get_book", "Gets a book.", READ_ONLY, "destroys", {"wrong-annotation", "unwarned-harm"}),
        ("get_book", "Gets a book.", READ_ONLY, "runs", {"wrong-annotation", "runs-anything"}),
    ],
)
def test_the_hazards_and_the_probe_follow_the_auditor(name, description, marks, stated, rules):
    made = surface({"name": name, "description": description, "annotations": marks})
    made.evidence.effects[name] = Effect(stated, "auditor")
    made = type(made)(made.snapshot, made.settings, made.evidence)
    found = run_rules([made]).findings.values()
    assert {f.rule for f in found if f.kind in ("false-safety", "unwarned-harm", "runs-anything")} == rules
    assert bool(objection(made.tools[0])) == (stated != "reads")


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("sql", text("What to run.", default="none")),
        ("shelf", text("Where it stands.", default="None")),
        ("shelf", text("Where it stands.", default="<shelf>")),
        ("days", {"type": "integer", "description": "How long it is lent.", "default": "soon"}),
    ],
)
def test_a_default_that_is_nonsense_is_asked_about_and_not_written_down(tmp_path, name, schema):
    sent = tool(parameters={name: schema})
    mended = auditkit.pull("audit", save(tmp_path / "list.json", sent)).fix()
    assert mended.tools == [sent] and "a call without" in mended.markdown.partition("Questions")[2]


def test_a_stated_writer_is_not_marked_destructive(tmp_path):
    workspace = auditkit.pull("audit", save(tmp_path / "list.json", tool("rename_book", "Renames a book.")))
    workspace.set_effect(["rename_book"], "writes")
    assert fixed_marks(workspace) == {"rename_book": {"readOnlyHint": False}}
