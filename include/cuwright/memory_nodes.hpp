// The nodes that write, allocate and free memory. Graph::add takes each.
#ifndef CUWRIGHT_MEMORY_NODES_HPP
#define CUWRIGHT_MEMORY_NODES_HPP

#include "module.hpp"
#include "node.hpp"

namespace cw {

// Writes a value to a module's variable.
class [[nodiscard]] Constant : public detail::NodeBuilder<Constant, cw_constant_desc> {
  public:
    Constant(Module owner, Text symbol, const Value &value)
        : module_(std::move(owner)), symbol_(std::move(symbol)), value_(value) {
    }

    // The part of the variable that the value fills. By default it runs to the variable's end.
    Constant offset(Size bytes) const {
        return with(&cw_constant_desc::offset, bytes.get());
    }
    Constant size(Size bytes) const {
        return with(&cw_constant_desc::size, bytes.get());
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_constant_desc node = head();
        node.module = module_.get();
        node.symbol = symbol_.get();
        node.value = value_.get();
        return detail::query<Node>(cw_graph_add_constant, graph, &node);
    }

    Module module_;
    Text symbol_;
    Value value_;
};

// Copies memory, a scalar or bytes. With a width and a height it is a 2D copy.
class [[nodiscard]] Copy : public detail::NodeBuilder<Copy, cw_copy_desc> {
  public:
    Copy(const Memory &to, const Value &from) : to_(detail::writable(to)), from_(from) {
    }

    Copy width(const Integer &bytes) const {
        return with(&cw_copy_desc::width, bytes.get());
    }
    Copy height(const Integer &rows) const {
        return with(&cw_copy_desc::height, rows.get());
    }
    Copy to_pitch(const Integer &bytes) const {
        return with(&cw_copy_desc::to_pitch, bytes.get());
    }
    Copy from_pitch(const Integer &bytes) const {
        return with(&cw_copy_desc::from_pitch, bytes.get());
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_copy_desc node = head();
        node.to = to_.get();
        node.from = from_.get();
        return detail::query<Node>(cw_graph_add_copy, graph, &node);
    }

    Memory to_;
    Value from_;
};

// Repeats a scalar, or by default writes zero bytes. With a width and a height it is a 2D fill.
class [[nodiscard]] Fill : public detail::NodeBuilder<Fill, cw_fill_desc> {
  public:
    explicit Fill(const Memory &to) : to_(detail::writable(to)) {
    }
    Fill(const Memory &to, const Value &value)
        : to_(detail::writable(to)), value_(detail::required(value)) {
    }

    Fill width(const Integer &bytes) const {
        return with(&cw_fill_desc::width, bytes.get());
    }
    Fill height(const Integer &rows) const {
        return with(&cw_fill_desc::height, rows.get());
    }
    Fill pitch(const Integer &bytes) const {
        return with(&cw_fill_desc::pitch, bytes.get());
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        cw_fill_desc node = head();
        node.to = to_.get();
        node.value = value_.get();
        return detail::query<Node>(cw_graph_add_fill, graph, &node);
    }

    Memory to_;
    Value value_;
};

// The memory of an alloc node.
class Allocation : public Memory {
  public:
    Allocation(const cw_value &memory, Node node) : Memory(memory), node_(node) {
    }
    Node node() const noexcept {
        return node_;
    }

  private:
    Node node_;
};

// Device memory that lasts within one launch. Graph::add gives its Allocation.
class [[nodiscard]] Alloc : public detail::NodeBuilder<Alloc, cw_alloc_desc> {
  public:
    explicit Alloc(Size bytes) {
        desc().size = bytes.get();
    }

  private:
    friend Builder;
    friend class Graph;

    Allocation add_to(cw_graph *graph, detail::GraphState &) const {
        const cw_alloc_desc node = head();
        cw_value memory{};
        const Node added = detail::query<Node>(cw_graph_add_alloc, graph, &node, &memory);
        return {memory, added};
    }
};

class [[nodiscard]] Free : public detail::NodeBuilder<Free, cw_free_desc> {
  public:
    explicit Free(const Allocation &allocation) {
        desc().memory = allocation.get();
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &) const {
        const cw_free_desc node = head();
        return detail::query<Node>(cw_graph_add_free, graph, &node);
    }
};

} // namespace cw

#endif
