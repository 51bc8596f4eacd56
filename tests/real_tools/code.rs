//! Edits to the configuration, judged by the real tools.
