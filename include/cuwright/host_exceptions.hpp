// Carries the exception of a host node, which runs on one of the driver's threads, to its exec.
#ifndef CUWRIGHT_HOST_EXCEPTIONS_HPP
#define CUWRIGHT_HOST_EXCEPTIONS_HPP

#include "callback.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace cw::detail {

// The exception that an exec has yet to throw, and whether the exec may be running.
class PendingException {
  public:
    PendingException() = default;
    PendingException(const PendingException &) = delete;
    PendingException &operator=(const PendingException &) = delete;
    ~PendingException() {
        if (exception_)
            print_exception("a host node", exception_);
    }

    // False if it already has one.
    bool keep(const std::exception_ptr &exception) noexcept {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (exception_)
            return false;
        exception_ = exception;
        is_set_ = true;
        return true;
    }

    void rethrow() {
        if (!is_set_)
            return;
        const std::lock_guard<std::mutex> lock(mutex_);
        is_set_ = false;
        if (exception_)
            std::rethrow_exception(std::exchange(exception_, nullptr));
    }

    // Spans the call that queues a launch. It starts by throwing the pending exception, if any.
    class Launch {
      public:
        explicit Launch(PendingException &exec) : exec_(exec) {
            exec_.rethrow();
            exec_.started_++;
        }
        Launch(const Launch &) = delete;
        Launch &operator=(const Launch &) = delete;
        ~Launch() {
            exec_.queued_++;
        }

      private:
        PendingException &exec_;
    };

    // How many launches a wait that starts now will cover, at least.
    std::uint64_t queued() const noexcept {
        return queued_;
    }
    void note_done(std::uint64_t count) noexcept {
        for (std::uint64_t old = done_; old < count && !done_.compare_exchange_weak(old, count);) {
        }
    }
    bool may_be_running() const noexcept {
        const std::uint64_t done = done_;
        return done < started_;
    }

  private:
    std::mutex mutex_;
    std::exception_ptr exception_;
    std::atomic<bool> is_set_{false};
    std::atomic<std::uint64_t> started_{0};
    std::atomic<std::uint64_t> queued_{0};
    std::atomic<std::uint64_t> done_{0};
};

// The execs that have one host node. The library does not tell a callback which of them runs it,
// so an exception goes to each that may be running. If none is, a captured launch is being
// replayed or the C API made the launch, and it goes to all.
class HostNode {
  public:
    void add(const std::shared_ptr<PendingException> &exec) {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (auto &known : execs_)
            if (known.expired()) {
                known = exec;
                return;
            }
        execs_.push_back(exec);
    }

    void deliver(const std::exception_ptr &exception) noexcept {
        const std::lock_guard<std::mutex> lock(mutex_);
        bool is_delivered = false;
        bool is_kept = false;
        for (const bool to_all : {false, true}) {
            for (const auto &known : execs_) {
                const auto exec = known.lock();
                if (exec && (to_all || exec->may_be_running())) {
                    is_delivered = true;
                    is_kept = exec->keep(exception) || is_kept;
                }
            }
            if (is_delivered)
                break;
        }
        if (!is_kept)
            print_exception("a host node", exception);
    }

  private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<PendingException>> execs_;
};

// The host nodes of a graph, with those of the graphs that were copied into it.
class HostNodes {
  public:
    // Gives the callback for run_host.
    Ref<Callback> add(Ref<Callback> callback) {
        auto node = std::make_shared<HostNode>();
        const std::lock_guard<std::mutex> lock(mutex_);
        nodes_.push_back(node);
        return make_callback([node, inner = std::move(callback)](const cw_value *args, void *) {
            try {
                inner.get()->run(args, nullptr);
            } catch (...) {
                node->deliver(std::current_exception());
            }
            return 0;
        });
    }

    void add_those_of(const HostNodes &inner) {
        const auto nodes = inner.all();
        const std::lock_guard<std::mutex> lock(mutex_);
        nodes_.insert(nodes_.end(), nodes.begin(), nodes.end());
    }

    void deliver_to(const std::shared_ptr<PendingException> &exec) const {
        for (const auto &node : all())
            node->add(exec);
    }

  private:
    std::vector<std::shared_ptr<HostNode>> all() const {
        const std::lock_guard<std::mutex> lock(mutex_);
        return nodes_;
    }

    mutable std::mutex mutex_;
    std::vector<std::shared_ptr<HostNode>> nodes_;
};

inline void run_host(void *user, const cw_value *args) noexcept {
    static_cast<Callback *>(user)->run(args, nullptr);
}

} // namespace cw::detail

#endif
