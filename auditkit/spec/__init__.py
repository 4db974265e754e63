"""The audit spec. (`auditkit.report` is the function that writes it, so the package cannot have that name.)"""
