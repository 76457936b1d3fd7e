//! Builds and caches hipcov's runtimes with the user's compiler.
