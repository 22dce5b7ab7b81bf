"""The pages of `audit` and `compare`."""

from fairsift._documents.audit import AuditDocument
from fairsift._documents.storage import ReviewDocument
from fairsift._report.audit import audit_page
from fairsift._report.comparison import comparison_page


def review_page(document: ReviewDocument) -> str:
    if isinstance(document, AuditDocument):
        return audit_page(document)
    return comparison_page(document)
