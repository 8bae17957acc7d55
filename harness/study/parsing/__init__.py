"""From a study's text to the model: `document` parses, `specs` checks keys, and the rest resolve names."""
