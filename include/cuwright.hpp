// cuwright for C++17. docs/cpp.md introduces it.
//
//     cw::Context ctx;
//     cw::Module mod(ctx, "heat.fatbin");
//     cw::Graph graph(ctx);
//     auto rate = graph.input("rate", 0.0f);
//     graph.constant(mod, "heat::rate", rate);
//     graph.run(mod["heat::step<float>"].threads(count).block(128), next, now, count);
//     graph.instantiate().set(rate, 0.25f).launch();
//
// cuwright.h says what each call and each descriptor field means. These headers say what differs.
//
// Errors     A failure is thrown as a cw::Error.
// Handles    Copies of a handle share one object, which lives until the last of them is gone. As
//            with a pointer, a const handle can change its object.
// Builders   Options and nodes are values that own all that they were given. A setter returns a
//            changed copy, so a builder can be stored and used again.
// Sizes      Sizes and offsets are in bytes. A count beside a typed pointer is in items.
//
// Names in cw::detail are private.
#ifndef CUWRIGHT_HPP
#define CUWRIGHT_HPP

#include "cuwright/buffer.hpp"
#include "cuwright/context.hpp"
#include "cuwright/exec.hpp"
#include "cuwright/graph.hpp"
#include "cuwright/image.hpp"
#include "cuwright/job.hpp"
#include "cuwright/module.hpp"
#include "cuwright/nesting.hpp"
#include "cuwright/struct.hpp"

#endif
