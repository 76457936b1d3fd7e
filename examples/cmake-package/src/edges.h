#pragma once

// Counts the places where a signal rises from 0 to another value, or gives -1 if HIP fails.
int rising_edges(const int *signal, int size);
