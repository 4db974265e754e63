"""Which files are a server's own, and what a name in them stands for."""

import pytest

from auditkit.code.project import Project
from auditkit.code.syntax import File
from auditkit.model.places import Place


def project_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Project(folder)


def shown(project, file):
    """What the argument of `show(...)` stands for."""
    call = next(s for s in project.files[file].top.walk() if s.kind == "call" and s.word("callee") == "show")
    found = call.arguments[0].meaning
    return found and found.text.strip("\"'")


DECOY = {"other/words.py": "NOTE = 'decoy'", "other/__init__.py": "", "other/words.js": "export const NOTE = 'decoy'"}


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "from shop.words import NOTE as N\nshow(N)", "src/shop/words.py": "NOTE = 'found'"},
        {"a/main.py": "from . import words\nshow(words.NOTE)", "a/words.py": "NOTE = 'found'", "a/__init__.py": ""},
        {"a/b/main.py": "from ..words import *\nshow(NOTE)", "a/words.py": "NOTE = 'found'"},
        {"main.py": "import words\nshow(words.Notes.ONE)", "words.py": "class Notes:\n    ONE = 'found'"},
        {"main.py": "NOTE = 'outer'\ndef f():\n    NOTE = 'found'\n    show(NOTE)"},
        {
            "main.ts": "import { N } from './all/index.js'; show(N)",
            "all/index.ts": "export * from './more'",
            "all/more.ts": "export { NOTE as N } from '../words.js'",
            "words.ts": "export const NOTE = 'found' as const",
        },
        {"main.ts": "import notes from '@/words'; show(notes.one)", "src/words.ts": "export default { one: 'found' }"}
        | {"other/words.js": None},
        {
            "main.js": "const words_1 = __importStar(require('./words')); show(words_1.NOTE)",
            "words.js": "exports.NOTE = void 0;\nexports.NOTE = 'found';",
        },
        {
            "main.go": 'package main\nimport "example.org/shop/v2/pkg/words"\nfunc main() { show(words.Note) }',
            "go.mod": "module example.org/shop/v2\n",
            "pkg/words/a.go": "package words\nconst Note = other",
            "pkg/words/b.go": 'package words\nconst other = "found"',
        },
    ],
)
def test_a_name_is_followed_through_imports(tmp_path, files):
    project = project_of(tmp_path, {name: text for name, text in (DECOY | files).items() if text is not None})
    assert shown(project, next(iter(files))) == "found"


@pytest.mark.parametrize(
    "code",
    [
        "show(NOTE)",
        "from words import NOTE\nshow(NOTE)",
        "N = 'a'\nN = 'b'\nshow(N)",
        "def f(N='a'): show(N)",
        "N = N\nshow(N)",
    ],
)
def test_a_name_in_doubt_stands_for_nothing(tmp_path, code):
    assert shown(project_of(tmp_path, DECOY | {"main.py": code}), "main.py") is None


def test_replaced_bytes_are_read_in_place_of_the_file(tmp_path):
    project = project_of(tmp_path, {"main.py": "from words import NOTE\nshow(NOTE)", "words.py": "NOTE = 'old'"})
    assert shown(project, "main.py") == "old" and project.strings("old")
    project.use(project.files | {"words.py": File("words.py", b"NOTE = 'new'", project)})
    assert shown(project, "main.py") == "new" and not project.strings("old")


@pytest.mark.parametrize("place", [Place("src/a.py", 12), Place("C:/a:b.py", 1)])
def test_a_place_is_read_back_from_its_text(place):
    assert Place.of(f"{place}") == place and str(place) == f"{place.file}:{place.line}"
    assert Place.of(place.file) == Place(place.file, 1)
