"""The fix that is handed back to a server's owner."""

import re
import shlex
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from auditkit.audit.audit import Audit
from auditkit.collect.progress import option
from auditkit.export.fix import fix_markdown, pull_request, unplaced_lines
from auditkit.fix.fixer import Fixer
from auditkit.model.data import AuditError, Json, Object
from auditkit.model.markdown import Markdown
from auditkit.model.text import code, codes, counted
from auditkit.review.quotes import beside_tools
from auditkit.workspace.loading import pick_surface

if TYPE_CHECKING:
    from auditkit.code.patch.patcher import CodePatch

_BUILT = re.compile(r"/(dist|build|out)/.*(?<!\.go)$")


class Fix:
    """`tools` are the corrected definitions, `markdown` tells each edit, and `patch` makes them in the code."""

    def __init__(self, audit: Audit, surface: str = "", code: Path | None = None) -> None:
        self._fixer, self._code = Fixer(audit, pick_surface(audit.surfaces, surface)), code
        self.has_code = code is not None and code.is_dir()

    @property
    def tools(self) -> list[Json]:
        return self._fixer.after.snapshot.tools

    def to_json(self) -> Object:
        return {"tools": self.tools, **beside_tools(self._fixer.after)}

    @cached_property
    def _in_code(self) -> "CodePatch":
        from auditkit.code.patch.patcher import make_patch

        if not self._code:
            raise AuditError(f"A patch needs the server's source: give its folder with {option('--code')}.")
        failures = self._fixer.failures()
        own = [fact for fact, others in failures.values() if not others]
        made = make_patch(self._code, self._fixer.before.snapshot.tools, self.tools, own)
        shared = {at: f"it is not confirmed for {codes(others)}" for at, (_, others) in failures.items() if others}
        return made._replace(failures=made.failures | shared)

    @property
    def patch(self) -> str:
        """For `git apply` in the code's folder. It holds each file's own line ends, so write it as bytes."""
        return self._in_code.diff

    @property
    def unplaced(self) -> list[str]:
        """The edits that the patch cannot make."""
        return unplaced_lines(self._in_code)

    @property
    def notes(self) -> list[str]:
        """What to know before the patch is applied."""
        if not self._code or not self.has_code or not self.patch:
            return []
        folder, notes = self._code.resolve(), []
        is_installed = {"site-packages", "node_modules"} & {*folder.parts} or any(folder.glob("*.dist-info"))
        if is_installed or any(_BUILT.search(f"/{folder.name}/{name}") for name in self._in_code.files):
            notes.append(
                "This code is a published build, and its source is elsewhere. "
                "For a patch that can be merged, run the fix on the source."
            )
        elif (root := next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)) != folder:
            inner = shlex.quote(folder.relative_to(root).as_posix())
            notes.append(f"At the repository's root, apply the patch with {code(f'git apply --directory={inner}')}.")
        if framed := [tool for tool, _ in self._in_code.framed]:
            notes.append(f"The server still adds its own words to the new descriptions of {codes(framed)}.")
        return notes

    @cached_property
    def markdown(self) -> Markdown:
        return fix_markdown(self._fixer, self._in_code if self.has_code else None, self.notes)

    @property
    def pull_request(self) -> Markdown:
        """A title and a description to send with the patch."""
        if not self.patch:
            raise AuditError("The patch is empty, so there is no pull request to describe.")
        return pull_request(self._fixer, self._in_code, self.notes)

    def __repr__(self) -> str:
        fixer = self._fixer
        return f"<Fix that closes {counted(len(fixer.closed), 'finding')} and brings {len(fixer.brought)}>"

    def _repr_markdown_(self) -> str:
        return self.markdown
