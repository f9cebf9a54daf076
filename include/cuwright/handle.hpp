// Shared ownership of the library's objects, through their own reference counts.
#ifndef CUWRIGHT_HANDLE_HPP
#define CUWRIGHT_HANDLE_HPP

#include "error.hpp"

#include <atomic>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace cw {
namespace detail {

template <typename T> struct Counting;

template <typename T, T *(*Retain)(T *), cw_status (*Release)(T *)> struct CountedBy {
    static T *retain(T *object) noexcept {
        return Retain(object);
    }
    static cw_status release(void *object) noexcept {
        return Release(static_cast<T *>(object));
    }
};

// clang-format off
template <> struct Counting<cw_buffer>   : CountedBy<cw_buffer, cw_buffer_retain, cw_buffer_release> {};
template <> struct Counting<cw_context>  : CountedBy<cw_context, cw_context_retain, cw_context_release> {};
template <> struct Counting<cw_event>    : CountedBy<cw_event, cw_event_retain, cw_event_release> {};
template <> struct Counting<cw_exec>     : CountedBy<cw_exec, cw_exec_retain, cw_exec_release> {};
template <> struct Counting<cw_graph>    : CountedBy<cw_graph, cw_graph_retain, cw_graph_release> {};
template <> struct Counting<cw_image>    : CountedBy<cw_image, cw_image_retain, cw_image_release> {};
template <> struct Counting<cw_job>      : CountedBy<cw_job, cw_job_retain, cw_job_release> {};
template <> struct Counting<cw_module>   : CountedBy<cw_module, cw_module_retain, cw_module_release> {};
template <> struct Counting<cw_profile>  : CountedBy<cw_profile, cw_profile_retain, cw_profile_release> {};
template <> struct Counting<cw_schedule> : CountedBy<cw_schedule, cw_schedule_retain, cw_schedule_release> {};
template <> struct Counting<cw_stream>   : CountedBy<cw_stream, cw_stream_retain, cw_stream_release> {};
template <> struct Counting<cw_symbol>   : CountedBy<cw_symbol, cw_symbol_retain, cw_symbol_release> {};
// clang-format on

// The library cannot release an object inside a node's callback or a log. Such a release is put
// off until any thread next drops a handle or finishes a wait.
class Releases {
  public:
    using Function = cw_status (*)(void *);

    static void release(Function function, void *object) noexcept {
        if (try_release(function, object))
            run_deferred();
        else
            defer(new (std::nothrow) Deferred{function, object, nullptr});
    }

    static void run_deferred() noexcept {
        if (!deferred().load(std::memory_order_relaxed))
            return;
        // Releasing an exec waits for its host nodes, which may defer more.
        for (bool allowed = true; allowed && deferred().load();) {
            for (Deferred *rest = deferred().exchange(nullptr); rest;) {
                Deferred *item = std::exchange(rest, rest->next);
                allowed = allowed && try_release(item->function, item->object);
                if (allowed)
                    delete item;
                else
                    defer(item);
            }
        }
    }

    // Whether this thread is running a log, from which the library would not refuse a release.
    static bool &in_log() noexcept {
        static thread_local bool value = false;
        return value;
    }

  private:
    struct Deferred {
        Function function;
        void *object;
        Deferred *next;
    };

    static std::atomic<Deferred *> &deferred() noexcept {
        static std::atomic<Deferred *> first{nullptr};
        return first;
    }

    static bool try_release(Function function, void *object) noexcept {
        return !in_log() && function(object) != CW_E_IN_CALLBACK;
    }

    static void defer(Deferred *item) noexcept {
        if (!item) {
            (void)std::fputs("cuwright: out of memory, so an object was not released\n", stderr);
            return;
        }
        item->next = deferred().load();
        while (!deferred().compare_exchange_weak(item->next, item)) {
        }
    }
};

// One reference to an object, or none.
template <typename T> class Ref {
  public:
    Ref() noexcept = default;
    // Takes over the caller's reference.
    explicit Ref(T *object) noexcept : object_(object) {
    }
    Ref(const Ref &other) noexcept : object_(retain(other.object_)) {
    }
    Ref(Ref &&other) noexcept : object_(other.detach()) {
    }
    Ref &operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Ref() {
        if (object_)
            Releases::release(Counting<T>::release, object_);
    }

    static T *retain(T *object) noexcept {
        return object ? Counting<T>::retain(object) : nullptr;
    }

    // The C pointer, which lives at least as long as this handle.
    T *get() const noexcept {
        return object_;
    }

    // Empties the handle, and gives you its reference to release.
    [[nodiscard]] T *detach() noexcept {
        return std::exchange(object_, nullptr);
    }

    explicit operator bool() const noexcept {
        return object_ != nullptr;
    }
    friend bool operator==(const Ref &a, const Ref &b) noexcept {
        return a.object_ == b.object_;
    }
    friend bool operator!=(const Ref &a, const Ref &b) noexcept {
        return a.object_ != b.object_;
    }

  private:
    T *object_ = nullptr;
};

} // namespace detail

// What the handles have in common. One that is made from nullptr, or has been moved from, is empty,
// and using it throws.
template <typename Self, typename T> class Handle : public detail::Ref<T> {
  public:
    Handle() noexcept = default;
    Handle(std::nullptr_t) noexcept {
    }

    // Takes over your reference to an object from the C API.
    static Self adopt(T *object) noexcept {
        Self self(nullptr);
        static_cast<detail::Ref<T> &>(self) = detail::Ref<T>(object);
        return self;
    }

    // Adds a reference, so that you keep yours.
    static Self share(T *object) noexcept {
        return adopt(detail::Ref<T>::retain(object));
    }

  protected:
    // Calls a function whose last parameter receives a new object.
    template <typename Function, typename... Args> void create(Function function, Args... args) {
        static_cast<detail::Ref<T> &>(*this) =
            detail::Ref<T>(detail::query<T *>(function, args...));
    }
};

// An info struct of the C API. It keeps alive the object that owns its strings and arrays.
template <typename Fields, typename Owner> class Info : public Fields {
  public:
    // Fills it with function(owner, args..., info).
    template <typename Function, typename... Args>
    Info(const detail::Ref<Owner> &owner, Function function, Args... args)
        : Info(detail::query_info<Fields>(function, owner.get(), args...), owner) {
    }
    Info(const Fields &fields, detail::Ref<Owner> owner)
        : Fields(fields), owner_(std::move(owner)) {
    }

  private:
    detail::Ref<Owner> owner_;
};

namespace detail {

// The infos that function(owner, index, info) gives for the indices below `count`.
template <typename Fields, typename Owner, typename Function>
std::vector<Info<Fields, Owner>> list_infos(const Ref<Owner> &owner, Function function,
                                            std::size_t count) {
    std::vector<Info<Fields, Owner>> infos;
    infos.reserve(count);
    for (std::size_t i = 0; i < count; i++)
        infos.emplace_back(owner, function, i);
    return infos;
}

} // namespace detail
} // namespace cw

#endif
