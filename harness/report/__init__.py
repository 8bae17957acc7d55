"""Results and designs as text: every module here is a pure function of its input."""
