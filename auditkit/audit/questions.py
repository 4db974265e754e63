"""What only a server's owner knows, as short questions. None is ever written into a definition."""

from auditkit.model.finding import Finding
from auditkit.model.text import code

# By rule, then by words of the finding's fix, since a rule may find several things. {name} is the parameter.
_QUESTIONS = {
    "default-differs": {"": "Which default of {name} is right, the text's or the schema's?"},
    "range-differs": {"": "Which bound of {name} is right, the text's or the schema's?"},
    "required-differs": {"": "Is {name} required?"},
    "handle-without-source": {"": "Which tool gives {name}?"},
    "no-boundary": {"": "When should a model use this tool, and when its close sibling?"},
    "unclear-description": {"": "What does it do beyond what its name says, and what comes back?"},
    "undescribed-parameter": {"": "What do these parameters mean?"},
    "no-format-example": {"": "What does a real value of each look like?"},
    "unstated-default-or-cap": {
        "set a maximum": "What is the most that each takes?",
        "Add “": "",
        "": "What is the default of each, and the most that it takes?",
    },
    "no-output-schema": {"": "Which fields does the result have?"},
}


def question(finding: Finding) -> str:
    if finding.wording.one:
        return finding.question
    wordings = _QUESTIONS.get(finding.rule, {})
    asked = next((text for words, text in wordings.items() if words in finding.fix), "")
    return asked.format(name=code(finding.subject)) if finding.subject or "{name}" not in asked else ""
