// For examples/header_constants.c. Each file that includes this gets its own copy of all seven.
#pragma once

__constant__ double dt, gravity, drag, mass, stiffness, rest_length, floor_height;
