// Turns the statuses of the C API into exceptions, and carries exceptions around C callbacks.
#ifndef CUWRIGHT_ERROR_HPP
#define CUWRIGHT_ERROR_HPP

#include "../cuwright.h"

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace cw {

namespace detail {

// A descriptor or an info struct with its size set, and zeros in every other field.
template <typename T> T sized() noexcept {
    T result{};
    result.struct_size = sizeof result;
    return result;
}

} // namespace detail

// A failed call. what() is the message, as from cw_last_error.
class Error : public std::runtime_error {
  public:
    Error(cw_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {
    }

    // This thread's latest failure in the C API, which returned `status`.
    static Error last(cw_status status) {
        Error error(status, cw_last_error());
        error.has_fault_ = status == CW_E_CONTAINED_FAULT && cw_last_fault(&error.fault_) == CW_OK;
        return error;
    }

    cw_status status() const noexcept {
        return status_;
    }

    // Such as "CW_E_NOT_FOUND".
    const char *status_name() const noexcept {
        return cw_status_name(status_);
    }

    // The kernel's mistake if the status is CW_E_CONTAINED_FAULT, and otherwise null.
    const cw_fault_info *fault() const noexcept {
        return has_fault_ ? &fault_ : nullptr;
    }

  private:
    cw_status status_;
    bool has_fault_ = false;
    cw_fault_info fault_ = detail::sized<cw_fault_info>();
};

// For your own calls of the C API: throws unless `status` is CW_OK.
inline void check(cw_status status) {
    if (status != CW_OK)
        throw Error::last(status);
}

namespace detail {

// The last resort for an exception that no call can throw.
inline void print_exception(const char *source, const std::exception_ptr &exception) noexcept {
    const char *format = "cuwright: %s threw an exception that no call can report: %s\n";
    try {
        std::rethrow_exception(exception);
    } catch (const std::exception &error) {
        (void)std::fprintf(stderr, format, source, error.what());
    } catch (...) {
        (void)std::fprintf(stderr, format, source, "it is not a std::exception");
    }
}

// One call of the C API. A callback that runs inside it, on its thread, leaves its exception here.
class Call {
  public:
    Call() noexcept : outer_(std::exchange(innermost(), this)) {
    }
    Call(const Call &) = delete;
    Call &operator=(const Call &) = delete;
    ~Call() {
        innermost() = outer_;
        if (exception_)
            print_exception("a callback", exception_);
    }

    // Keeps the exception that is being handled. There is no Call if the program used the C API.
    static void keep_current_exception() noexcept {
        Call *call = innermost();
        if (call && !call->exception_)
            call->exception_ = std::current_exception();
        else
            print_exception("a callback", std::current_exception());
    }

    // Throws only if the call failed.
    void finish(cw_status status) {
        if (status != CW_OK && exception_)
            std::rethrow_exception(std::exchange(exception_, nullptr));
        check(status);
    }

  private:
    static Call *&innermost() noexcept {
        static thread_local Call *call = nullptr;
        return call;
    }

    Call *outer_;
    std::exception_ptr exception_;
};

template <typename Function, typename... Args> void call(Function function, Args... args) {
    Call current;
    current.finish(function(args...));
}

// Calls a function whose last parameter receives the result.
template <typename Result, typename Function, typename... Args>
Result query(Function function, Args... args) {
    Result result{};
    detail::call(function, args..., &result);
    return result;
}

template <typename Info, typename Function, typename... Args>
Info query_info(Function function, Args... args) {
    auto info = sized<Info>();
    detail::call(function, args..., &info);
    return info;
}

// For function(items, &count), which only counts if `items` is null. The list may grow between two
// calls, if another thread adds to a graph.
template <typename Item, typename Function> std::vector<Item> list_all(Function function) {
    std::vector<Item> items;
    for (;;) {
        std::size_t count = items.size();
        const cw_status status = function(items.empty() ? nullptr : items.data(), &count);
        const bool is_complete = count <= items.size();
        items.resize(count);
        if (is_complete) {
            check(status);
            return items;
        }
    }
}

} // namespace detail
} // namespace cw

#endif
