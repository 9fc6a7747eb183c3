//! Feeds whose files are laid out otherwise from some day on.
