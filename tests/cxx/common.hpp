// What the tests of cuwright.hpp share.
#ifndef CW_TESTS_CXX_COMMON_HPP
#define CW_TESTS_CXX_COMMON_HPP

#include <criterion/criterion.h>
#include <cuwright.hpp>

#include <string>
#include <vector>

extern "C" {
#include "../support/support.h"
}

// The statement must throw a cw::Error of this status, whose message holds `words`.
#define THROWS(statement, wanted, words)                                     \
    do {                                                                     \
        cw_status thrown = CW_OK;                                            \
        try {                                                                \
            (void)(statement);                                               \
        } catch (const cw::Error &error) {                                   \
            thrown = error.status();                                         \
            HOLDS(error.what(), words);                                      \
        }                                                                    \
        cr_assert_eq(thrown, wanted, "it threw %s", cw_status_name(thrown)); \
    } while (0)

// What the tests' callbacks throw. Nothing in the library knows its type.
struct Trouble {
    int code;
};

// The statement must throw a Trouble with this code. A code of 0 means that it must not throw.
#define TROUBLE(statement, wanted)                           \
    do {                                                     \
        int thrown = 0;                                      \
        try {                                                \
            (void)(statement);                               \
        } catch (const Trouble &trouble) {                   \
            thrown = trouble.code;                           \
        }                                                    \
        cr_assert_eq(thrown, wanted, "it threw %d", thrown); \
    } while (0)

// A context, tests/modules/probes.cu, an empty graph, and eight ints.
struct Scene {
    explicit Scene(const cw::ContextOptions &options = {}) : ctx(options) {
    }

    cw::Kernel one_thread(const char *kernel) const {
        return mod[kernel].grid(1).block(1);
    }
    cw::Memory word(std::size_t index) const {
        return out.slice(index * sizeof(int), sizeof(int));
    }

    // The first ints of `out`, as "1 2 3".
    std::string ints(std::size_t count) const {
        const auto all = out.to_vector<int>();
        std::string text;
        for (std::size_t i = 0; i < count; i++)
            text += (i ? " " : "") + std::to_string(all[i]);
        return text;
    }

    cw::Context ctx;
    cw::Module mod{ctx, built("modules/probes.fatbin")};
    cw::Graph graph{ctx};
    cw::Buffer out{ctx, 8 * sizeof(int)};
};

#define INTS(scene, count, wanted) SAME_TEXT((scene).ints(count).c_str(), wanted)

#endif
