#include "collatz.hip"
