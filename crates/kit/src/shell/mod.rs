//! Running a program for a tool.
