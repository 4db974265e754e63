"""Each name in a definition's prose is held against the tools and the parameters."""

import pytest
from helpers import found

OTHERS = [{"name": "list_overdue_loans"}, {"name": "library_find_member"}]


@pytest.mark.parametrize(
    ("description", "meant"),
    [
        ("Call listOverdueLoans first.", "list_overdue_loans"),
        ("The IDs are those that listOverdueLoans shows.", "list_overdue_loans"),
        ("Use the `list-overdue-loans` tool first.", "list_overdue_loans"),
        ("Call ListOverdueLoans first.", "list_overdue_loans"),
        ("Start with list_loans.", "list_overdue_loans"),
        ("Needs the card that findMember gives.", "library_find_member"),
        ("Wraps the listOverdueLoans method of the catalogue.", None),
        ("Returns what it finds as overdue_loans.", None),
        ("Call list_overdue_loans first.", None),
    ],
)
def test_a_tool_in_another_spelling(description, meant):
    findings = found("missing-tool-named", tools=[{"description": description}, *OTHERS])
    assert [finding.fix for finding in findings] == ([f"Write `{meant}`."] if meant else [])
    assert all(meant in finding.edit["patch"][0]["value"] for finding in findings)


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("Renews a loan. It is rejected without loanId and staffName.", "staffName"),
        ("Renews a loan. You must also provide `staff_name`.", "staff_name"),
        ("Renews a loan. staffName is required.", "staffName"),
        ("Renews the loan that has this loan_id.", "loan_id"),
        ("Renews a loan. Requires loanId. Returns loanId and dueDate.", None),
        ("Renews a loan with PUT /loans/{loan_id}.", None),
    ],
)
def test_a_parameter_that_is_demanded_or_misspelt(description, name):
    findings = found("missing-parameter-named", description=description, parameters={"loanId": {"type": "string"}})
    assert [finding.subject for finding in findings] == ([name] if name else [])
