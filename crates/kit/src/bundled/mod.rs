//! How an extension describes itself to the program that bundles it.
