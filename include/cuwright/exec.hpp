// Execs: graphs ready to run. Setting, launching and waiting allocate nothing here.
#ifndef CUWRIGHT_EXEC_HPP
#define CUWRIGHT_EXEC_HPP

#include "assignments.hpp"
#include "graph.hpp"

#include <memory>

namespace cw {

// Stands for one launch of one exec.
using Ticket = cw_ticket;

class [[nodiscard]] TimeOptions : detail::Builder<TimeOptions, cw_time_desc> {
  public:
    TimeOptions cold(bool on = true) const {
        return with_flag(CW_TIME_COLD, on);
    }

  private:
    friend Builder;
    friend class Exec;
};

// From Graph::instantiate. Dropping the last handle waits for its launches.
//
// An exception from a host node is thrown once, by the next launch, wait or poll. A launch that
// throws it has set and queued nothing. One that is never thrown is printed on standard error, and
// so is one that arrives while another is still to be thrown. If several execs of a graph have
// launches that no wait() without a ticket has covered, each of them throws it.
class Exec {
  public:
    Exec() noexcept = default;
    Exec(std::nullptr_t) noexcept {
    }

    // As for other handles. The result does not throw the exceptions of host nodes.
    static Exec adopt(cw_exec *exec) {
        detail::Ref<cw_exec> reference(exec);
        return {std::move(reference), Graph::share(const_cast<cw_graph *>(cw_exec_graph(exec)))};
    }
    static Exec share(cw_exec *exec) {
        return adopt(detail::Ref<cw_exec>::retain(exec));
    }

    cw_exec *get() const noexcept {
        return state_ ? state_->exec.get() : nullptr;
    }
    [[nodiscard]] cw_exec *detach() noexcept {
        cw_exec *exec = detail::Ref<cw_exec>::retain(get());
        state_.reset();
        return exec;
    }
    explicit operator bool() const noexcept {
        return get() != nullptr;
    }
    friend bool operator==(const Exec &a, const Exec &b) noexcept {
        return a.get() == b.get();
    }
    friend bool operator!=(const Exec &a, const Exec &b) noexcept {
        return a.get() != b.get();
    }

    Graph graph() const {
        return state().graph;
    }

    // ---- Inputs

    // It takes a T, or a narrower number of the same sort.
    template <typename T, typename From, detail::Require<detail::is_lossless<From, T>()> = 0>
    Exec set(const Input<T> &input, const From &value) const {
        if constexpr (detail::is_scalar<T>)
            detail::call(cw_exec_set, get(), input.get(), detail::view(static_cast<T>(value)));
        else
            detail::call(cw_exec_set, get(), input.get(), detail::view(value));
        return *this;
    }

    // Sets all or none: set(rate.to(0.5f), count.to(8u)).
    template <typename... Changes, detail::Require<detail::are_assignments<Changes...>> = 0>
    Exec set(const Changes &...assignments) const {
        detail::AssignmentsFor<Changes...>(assignments...).pass_to(cw_exec_set_all, get());
        return *this;
    }

    template <typename T> T value(const Input<T> &input) const {
        const auto current = detail::query<cw_value>(cw_exec_get, get(), input.get());
        if constexpr (detail::is_data<T>)
            return value_as<T>(current);
        else
            return T(current);
    }

    // ---- Launches

    // Queues one run, on a stream or on the context's own. Any assignments are made in the same
    // step, so that no other thread's values come between: launch(stream, rate.to(0.5f)).
    template <typename... Changes, detail::Require<detail::are_assignments<Changes...>> = 0>
    Exec launch(const Stream &stream, const Changes &...assignments) const {
        queue(stream, nullptr, assignments...);
        return *this;
    }
    template <typename... Changes, detail::Require<detail::are_assignments<Changes...>> = 0>
    Exec launch(const Changes &...assignments) const {
        return launch(Stream(), assignments...);
    }

    // The same, with a ticket to wait for, which costs an event record.
    template <typename... Changes, detail::Require<detail::are_assignments<Changes...>> = 0>
    [[nodiscard]] Ticket launch_with_ticket(const Stream &stream,
                                            const Changes &...assignments) const {
        Ticket ticket = 0;
        queue(stream, &ticket, assignments...);
        return ticket;
    }
    template <typename... Changes, detail::Require<detail::are_assignments<Changes...>> = 0>
    [[nodiscard]] Ticket launch_with_ticket(const Changes &...assignments) const {
        return launch_with_ticket(Stream(), assignments...);
    }

    // For one launch and the earlier ones, or by default for all so far.
    void wait(Ticket ticket = 0) const {
        const std::uint64_t covered = ticket ? 0 : pending().queued();
        detail::call(cw_exec_wait, get(), ticket);
        detail::Releases::run_deferred();
        finish(covered);
    }
    [[nodiscard]] bool poll(Ticket ticket = 0) const {
        const std::uint64_t covered = ticket ? 0 : pending().queued();
        const bool done = detail::query<bool>(cw_exec_poll, get(), ticket);
        finish(done ? covered : 0);
        return done;
    }

    // Each makes one launch, and waits for it. time() gives seconds.
    Profile profile(const Stream &stream = nullptr) const {
        const detail::PendingException::Launch counted(pending());
        const std::uint64_t covered = pending().queued() + 1;
        auto result =
            Profile::adopt(detail::query<cw_profile *>(cw_exec_profile, get(), stream.get()));
        finish(covered);
        return result;
    }
    double time(const Stream &stream = nullptr, const TimeOptions &options = {}) const {
        const detail::PendingException::Launch counted(pending());
        const std::uint64_t covered = pending().queued() + 1;
        const auto seconds =
            detail::query<double>(cw_exec_time, get(), stream.get(), &options.desc());
        finish(covered);
        return seconds;
    }

    // ---- Looking into it

    Schedule schedule() const {
        return Schedule::adopt(detail::query<cw_schedule *>(cw_exec_get_schedule, get()));
    }
    void write_dot(const Text &path) const {
        detail::call(cw_exec_write_dot, get(), path.get());
    }
    void save(const Text &path) const {
        detail::call(cw_exec_save, get(), path.get());
    }

  private:
    friend class Graph;

    // The exec is released first. That waits for its host nodes, which may still throw.
    struct State {
        std::shared_ptr<detail::PendingException> pending;
        Graph graph;
        detail::Ref<cw_exec> exec;
    };

    Exec(detail::Ref<cw_exec> exec, Graph source)
        : state_(std::make_shared<const State>(State{std::make_shared<detail::PendingException>(),
                                                     std::move(source), std::move(exec)})) {
    }

    const State &state() const {
        if (!get())
            throw Error(CW_E_INVALID, "the cw::Exec is empty");
        return *state_;
    }
    detail::PendingException &pending() const {
        return *state().pending;
    }

    template <typename... Changes>
    void queue(const Stream &stream, Ticket *ticket, const Changes &...assignments) const {
        detail::AssignmentsFor<Changes...> all(assignments...);
        const detail::PendingException::Launch counted(pending());
        if constexpr (sizeof...(Changes) == 0)
            detail::call(cw_exec_launch, get(), stream.get(), ticket);
        else
            all.pass_to(cw_exec_set_and_launch, get(), stream.get(), ticket);
    }

    // After a wait or a poll that found this many launches done.
    void finish(std::uint64_t done) const {
        pending().note_done(done);
        pending().rethrow();
    }

    std::shared_ptr<const State> state_;
};

inline Exec Graph::instantiate(const ExecOptions &options) const {
    detail::Ref<cw_exec> made(
        detail::query<cw_exec *>(cw_graph_instantiate, get(), &options.desc()));
    Exec exec(std::move(made), *this);
    state().host_nodes.deliver_to(exec.state().pending);
    return exec;
}

} // namespace cw

#endif
