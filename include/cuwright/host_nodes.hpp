// The nodes that interact with code outside the graph. Graph::add takes each. arguments.hpp lists
// the types in which a lambda gets its arguments.
#ifndef CUWRIGHT_HOST_NODES_HPP
#define CUWRIGHT_HOST_NODES_HPP

#include "arguments.hpp"
#include "node.hpp"

namespace cw {

// Calls function(args...) on one of the driver's threads. It must not call CUDA or cuwright. An
// exception does not stop the launch, and is thrown by the exec: see Exec.
class [[nodiscard]] HostCall : public detail::NodeWithUses<HostCall, cw_host_desc> {
  public:
    template <typename Function, typename... Args,
              detail::Require<detail::Arguments<Args...>::template suit<Function>()> = 0>
    explicit HostCall(Function function, const Args &...args)
        : args_(detail::Arguments<Args...>::list(args...)),
          callback_(detail::make_callback(
              [body = std::move(function)](const cw_value *values, void *) mutable {
                  detail::Arguments<Args...>::apply(body, values);
                  return 0;
              })) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &state) const {
        cw_host_desc node = head_and_uses();
        node.callback = detail::run_host;
        node.args = args_.data();
        node.arg_count = args_.size();
        detail::Offer offer(node, state.host_nodes.add(callback_));
        const Node added = detail::query<Node>(cw_graph_add_host, graph, &node);
        offer.accepted();
        return added;
    }

    detail::ValueList args_;
    detail::Ref<detail::Callback> callback_;
};

// Captures the work that function(CUstream_st *stream, args...) queues. It returns nothing, or a
// status such as a cublasStatus_t, for which 0 is success. An exception reaches the caller of the
// call that ran it.
class [[nodiscard]] Capture : public detail::NodeWithUses<Capture, cw_capture_desc> {
  public:
    template <
        typename Function, typename... Args,
        detail::Require<detail::Arguments<Args...>::template suit<Function, CUstream_st *>()> = 0>
    explicit Capture(Function function, const Args &...args)
        : args_(detail::Arguments<Args...>::list(args...)),
          callback_(detail::make_callback(
              [body = std::move(function)](const cw_value *values, void *stream) mutable {
                  return detail::capture_status([&] {
                      return detail::Arguments<Args...>::apply(body, values,
                                                               static_cast<CUstream_st *>(stream));
                  });
              })) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_capture_desc node = head_and_uses();
        node.callback = detail::run_capture;
        node.args = args_.data();
        node.arg_count = args_.size();
        detail::Offer offer(node, callback_);
        const Node added = detail::query<Node>(cw_graph_add_capture, graph, &node);
        offer.accepted();
        return added;
    }

    detail::ValueList args_;
    detail::Ref<detail::Callback> callback_;
};

class [[nodiscard]] EventRecord : public detail::NodeWithUses<EventRecord, cw_event_record_desc> {
  public:
    explicit EventRecord(Event event) : event_(std::move(event)) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_event_record_desc node = head_and_uses();
        node.event = event_.get();
        return detail::query<Node>(cw_graph_add_event_record, graph, &node);
    }

    Event event_;
};

class [[nodiscard]] EventWait : public detail::NodeWithUses<EventWait, cw_event_wait_desc> {
  public:
    explicit EventWait(Event event) : event_(std::move(event)) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_event_wait_desc node = head_and_uses();
        node.event = event_.get();
        return detail::query<Node>(cw_graph_add_event_wait, graph, &node);
    }

    Event event_;
};

} // namespace cw

#endif
