// main() for Catch2 version 2. Version 3 comes with its own.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
