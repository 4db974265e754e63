"""The fix that is handed back to a server's owner."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from auditkit.audit.audit import Audit
from auditkit.collect.progress import option
from auditkit.fix.fixer import Fixer
from auditkit.model.data import AuditError, Json, Object
from auditkit.model.markdown import Markdown
from auditkit.model.text import counted
from auditkit.review.quotes import beside_tools
from auditkit.workspace.loading import pick_surface
from auditkit.workspace.places import code_folder

if TYPE_CHECKING:
    from auditkit.code import CodePatch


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
        from auditkit.code import make_patch

        if not self._code:
            raise AuditError(f"A patch needs the server's source: give its folder with {option('--code')}.")
        return make_patch(code_folder(self._code), self._fixer.before.snapshot.tools, self.tools)

    @property
    def patch(self) -> str:
        """For `git apply` in the code's folder. It holds each file's own line ends, so write it as bytes."""
        return self._in_code.diff

    @property
    def unplaced(self) -> list[str]:
        """The edits that the patch cannot make."""
        from auditkit.export.fix import unplaced_line

        return list(map(unplaced_line, self._in_code.unplaced))

    @cached_property
    def markdown(self) -> Markdown:
        from auditkit.export.fix import fix_markdown

        return fix_markdown(self._fixer, self._in_code if self.has_code else None)

    def __repr__(self) -> str:
        fixer = self._fixer
        return f"<Fix that closes {counted(len(fixer.closed), 'finding')} and brings {len(fixer.brought)}>"

    def _repr_markdown_(self) -> str:
        return self.markdown
