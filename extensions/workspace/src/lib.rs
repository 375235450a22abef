//! Tools for files, search and the shell.
