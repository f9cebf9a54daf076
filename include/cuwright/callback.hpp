// Gives lambdas to the C API. No exception leaves the functions that the library calls.
#ifndef CUWRIGHT_CALLBACK_HPP
#define CUWRIGHT_CALLBACK_HPP

#include "handle.hpp"

#include <atomic>
#include <utility>

namespace cw::detail {

// What a descriptor's `user` points to. Builders share it with each object that was made from them.
class Callback {
  public:
    Callback() = default;
    Callback(const Callback &) = delete;
    Callback &operator=(const Callback &) = delete;
    virtual ~Callback() = default;

    // `extra` is a capture's stream, or where a derived value goes.
    virtual int run(const cw_value *args, void *extra) = 0;

  private:
    friend struct Counting<Callback>;
    std::atomic<std::size_t> references_{1};
};

template <> struct Counting<Callback> {
    static Callback *retain(Callback *callback) noexcept {
        callback->references_++;
        return callback;
    }
    static cw_status release(void *user) noexcept {
        auto *callback = static_cast<Callback *>(user);
        if (--callback->references_ == 0)
            delete callback;
        return CW_OK;
    }
};

template <typename Function> class CallbackOf final : public Callback {
  public:
    explicit CallbackOf(Function function) : function_(std::move(function)) {
    }
    int run(const cw_value *args, void *extra) override {
        return function_(args, extra);
    }

  private:
    Function function_;
};

template <typename Function> Ref<Callback> make_callback(Function function) {
    return Ref<Callback>(new CallbackOf<Function>(std::move(function)));
}

// For a `destroy` field, from a function with no parameters.
template <typename Function> Ref<Callback> make_destroy_callback(Function function) {
    return make_callback([destroy = std::move(function)](const cw_value *, void *) mutable {
        destroy();
        return 0;
    });
}

// Runs a capture or a derived value. Its exception fails the call that ran it, which throws it.
inline int run_for_caller(void *user, const cw_value *args, void *extra) noexcept {
    try {
        return static_cast<Callback *>(user)->run(args, extra);
    } catch (...) {
        Call::keep_current_exception();
        return 1;
    }
}

inline int run_capture(void *user, CUstream_st *stream, const cw_value *args) noexcept {
    return run_for_caller(user, args, stream);
}

inline void release_callback(void *user) noexcept {
    Counting<Callback>::release(user);
}

inline void run_destroy_callback(Callback &callback) noexcept {
    try {
        callback.run(nullptr, nullptr);
    } catch (...) {
        print_exception("a destroy callback", std::current_exception());
    }
}

inline void run_and_release_callback(void *user) noexcept {
    run_destroy_callback(*static_cast<Callback *>(user));
    release_callback(user);
}

// A reference to a callback that a descriptor offers to the library. The library takes it only if
// the call succeeds, and otherwise it is dropped here.
class Offer {
  public:
    Offer() noexcept = default;

    template <typename Desc>
    Offer(Desc &desc, Ref<Callback> callback, void (*destroy)(void *) = release_callback) noexcept
        : callback_(std::move(callback)) {
        desc.user = callback_.get();
        desc.destroy = callback_ ? destroy : nullptr;
    }

    void accepted() noexcept {
        (void)callback_.detach();
    }

  private:
    Ref<Callback> callback_;
};

} // namespace cw::detail

#endif
