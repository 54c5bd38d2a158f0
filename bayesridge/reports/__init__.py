"""The result of each whole job with its document, and a document as text or as a page."""
