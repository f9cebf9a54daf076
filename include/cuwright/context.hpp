// Contexts, and their streams and events.
#ifndef CUWRIGHT_CONTEXT_HPP
#define CUWRIGHT_CONTEXT_HPP

#include "builder.hpp"
#include "callback.hpp"
#include "parameters.hpp"

#include <cstdio>
#include <memory>

namespace cw {

// The CW_VERSION of the library that is running.
inline std::uint32_t version() noexcept {
    return cw_version();
}

inline cw_driver_info driver_info() {
    return detail::query_info<cw_driver_info>(cw_driver_get_info);
}

// Whether there is a driver with a GPU. If not, driver_info throws the reason.
inline bool has_gpu() {
    auto info = detail::sized<cw_driver_info>();
    const cw_status status = cw_driver_get_info(&info);
    if (status != CW_E_NO_DEVICE)
        check(status);
    return status == CW_OK;
}

// Unlike in C, a context is strict by default, and prints its warnings on standard error.
class [[nodiscard]] ContextOptions : detail::Builder<ContextOptions, cw_context_desc> {
  public:
    ContextOptions() noexcept {
        desc().flags = CW_CONTEXT_STRICT;
    }

    ContextOptions device(Checked<std::uint32_t> ordinal) const {
        return with(&cw_context_desc::device, ordinal.get());
    }
    ContextOptions plan_for_sm(Checked<std::uint32_t> capability) const {
        return with(&cw_context_desc::plan_for_sm, capability.get());
    }
    ContextOptions borrow(CUctx_st *handle) const {
        return with(&cw_context_desc::borrow, handle);
    }
    ContextOptions strict(bool on = true) const {
        return with_flag(CW_CONTEXT_STRICT, on);
    }
    ContextOptions stack_bytes(Size size) const {
        return with(&cw_context_desc::stack_bytes, size.get());
    }
    ContextOptions heap_bytes(Size size) const {
        return with(&cw_context_desc::heap_bytes, size.get());
    }
    ContextOptions printf_bytes(Size size) const {
        return with(&cw_context_desc::printf_bytes, size.get());
    }

    // Calls function(const char *message) for each warning, in place of printing it.
    template <typename Function> ContextOptions log(Function function) const {
        auto run = [receive = std::move(function)](const cw_value *, void *message) mutable {
            receive(static_cast<const char *>(message));
            return 0;
        };
        return with(&ContextOptions::log_, detail::make_callback(std::move(run)));
    }

    // Calls function() when the context and all that was made in it are gone.
    template <typename Function> ContextOptions destroy(Function function) const {
        return with(&ContextOptions::destroy_, detail::make_destroy_callback(std::move(function)));
    }

  private:
    friend Builder;
    friend class Context;

    detail::Ref<detail::Callback> log_;
    detail::Ref<detail::Callback> destroy_;
};

class Context : public Handle<Context, cw_context> {
  public:
    using Handle::Handle;

    // Opens device 0. Context(nullptr) is the empty handle.
    Context() : Context(ContextOptions()) {
    }

    template <typename Ordinal, detail::Require<detail::is_integer<Ordinal>> = 0>
    explicit Context(Ordinal device) : Context(ContextOptions().device(device)) {
    }

    explicit Context(const ContextOptions &options) {
        auto user = std::make_unique<ContextOptions>(options);
        cw_context_desc desc = options.desc();
        desc.log = run_log;
        desc.user = user.get();
        desc.destroy = run_destroy;
        create(cw_context_create, &desc);
        [[maybe_unused]] const ContextOptions *owned_by_library = user.release();
    }

    Info<cw_context_info, cw_context> info() const {
        return {*this, cw_context_get_info};
    }
    bool has(cw_feature feature) const {
        return (info().features & feature) != 0;
    }

    // Waits for everything on the context's own stream.
    void wait() const {
        detail::call(cw_context_wait, get());
        detail::Releases::run_deferred();
    }

    // In hertz.
    double measure_clock() const {
        return detail::query<double>(cw_context_measure_clock, get());
    }

  private:
    static void run_log(void *user, const char *message) noexcept {
        detail::Callback *log = static_cast<ContextOptions *>(user)->log_.get();
        if (!log) {
            (void)std::fprintf(stderr, "cuwright: warning: %s\n", message);
            return;
        }
        detail::Releases::in_log() = true;
        try {
            log->run(nullptr, const_cast<char *>(message));
        } catch (...) {
            detail::print_exception("a log", std::current_exception());
        }
        detail::Releases::in_log() = false;
    }

    static void run_destroy(void *user) noexcept {
        const std::unique_ptr<ContextOptions> options(static_cast<ContextOptions *>(user));
        if (options->destroy_)
            detail::run_destroy_callback(*options->destroy_.get());
    }
};

class Event;

class [[nodiscard]] StreamOptions : detail::Builder<StreamOptions, cw_stream_desc> {
  public:
    StreamOptions priority(Checked<std::int32_t> level) const {
        return with(&cw_stream_desc::priority, level.get());
    }

  private:
    friend Builder;
    friend class Stream;
};

// Where a call takes a stream, an empty one means the context's own.
class Stream : public Handle<Stream, cw_stream> {
  public:
    using Handle::Handle;

    explicit Stream(const Context &context, const StreamOptions &options = {}) {
        create(cw_stream_create, context.get(), &options.desc());
    }

    // Wraps a CUstream or a cudaStream_t, which must outlive every copy of the result.
    static Stream borrow(const Context &context, CUstream_st *stream) {
        return adopt(detail::query<cw_stream *>(cw_stream_borrow, context.get(), stream));
    }

    CUstream_st *handle() const noexcept {
        return cw_stream_handle(get());
    }

    // The host waits for the stream.
    void wait() const {
        detail::call(cw_stream_wait, get());
        detail::Releases::run_deferred();
    }

    // The stream waits for the event.
    inline void wait_event(const Event &event) const;
};

class [[nodiscard]] EventOptions : detail::Builder<EventOptions, cw_event_desc> {
  public:
    EventOptions timing(bool on = true) const {
        return with_flag(CW_EVENT_TIMING, on);
    }

  private:
    friend Builder;
    friend class Event;
};

class Event : public Handle<Event, cw_event> {
  public:
    using Handle::Handle;

    explicit Event(const Context &context, const EventOptions &options = {}) {
        create(cw_event_create, context.get(), &options.desc());
    }

    // Wraps a CUevent or a cudaEvent_t, which must outlive the result and the graphs that use it.
    static Event borrow(const Context &context, CUevent_st *event) {
        return adopt(detail::query<cw_event *>(cw_event_borrow, context.get(), event));
    }

    CUevent_st *handle() const noexcept {
        return cw_event_handle(get());
    }
    void record(const Stream &stream = nullptr) const {
        detail::call(cw_event_record, get(), stream.get());
    }
    void wait() const {
        detail::call(cw_event_wait, get());
        detail::Releases::run_deferred();
    }
    [[nodiscard]] bool poll() const {
        return detail::query<bool>(cw_event_poll, get());
    }

    // Waits for both events, which need EventOptions::timing.
    double seconds_since(const Event &start) const {
        return detail::query<double>(cw_event_elapsed, start.get(), get());
    }
};

void Stream::wait_event(const Event &event) const {
    detail::call(cw_stream_wait_event, get(), event.get());
}

} // namespace cw

#endif
