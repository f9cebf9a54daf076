// Graphs inside graphs: subgraphs, and the bodies of if, switch and while nodes.
#ifndef CUWRIGHT_NESTING_HPP
#define CUWRIGHT_NESTING_HPP

#include "graph.hpp"

#include <string>
#include <vector>

namespace cw {

// The graph that a lambda fills as a body. Buffers, symbols and your own memory can be used in it
// directly. What the enclosing graph made, such as an input, has to go through outer().
class Body : public Graph {
  public:
    Body(const Body &) = delete;
    Body &operator=(const Body &) = delete;
    ~Body() = default;

    // Adds an input to the body, and binds it to a value of the enclosing graph.
    template <typename T, detail::Require<!std::is_same_v<T, Memory>> = 0>
    Derived<T> outer(const detail::Typed<T> &value) {
        return {bind(value, value.initial_), value.initial_};
    }
    Memory outer(const Memory &memory) {
        return Memory(bind(memory, unset()));
    }
    template <typename T, detail::Require<std::is_same_v<T, Texture>> = 0>
    Texture outer(const T &value) {
        return Texture(bind(value, Texture()));
    }

  private:
    friend class detail::Bodies;

    Body(const Context &context, detail::Bindings &bindings) : Graph(context), bindings_(bindings) {
    }

    // The bodies of one node share their bindings, so the number makes the name unique among them.
    cw_value bind(const Value &value, const Value &initial) {
        const std::string name = "outer value " + std::to_string(bindings_.size() + 1);
        const cw_value inner = input(name, initial).get();
        bindings_.add(name, value);
        return inner;
    }

    detail::Bindings &bindings_;
};

// A body: a Graph, or a lambda that takes a Body &. The lambda runs in Graph::add, which lets its
// exceptions through. In a Switch, nullptr is a body that does nothing.
class BodySource {
  public:
    BodySource(std::nullptr_t) noexcept {
    }
    BodySource(Graph graph) : graph_(std::move(graph)) {
        if (!graph_)
            throw Error(CW_E_INVALID, "the cw::Graph for a body is empty");
    }
    template <typename Function, detail::Require<std::is_invocable_v<Function &, Body &>> = 0>
    BodySource(Function function)
        : build_(detail::make_callback(
              [build = std::move(function)](const cw_value *, void *body) mutable {
                  build(*static_cast<Body *>(body));
                  return 0;
              })) {
    }

  private:
    friend class detail::Bodies;

    Graph graph_;
    detail::Ref<detail::Callback> build_;
};

namespace detail {

// The bodies and the bindings of a node that is being added.
class Bodies {
  public:
    Bodies(GraphState &parent, Bindings bindings)
        : parent_(parent), bindings_(std::move(bindings)) {
    }

    // The result lives as long as this object.
    cw_graph *build(const BodySource &source) {
        Graph graph = source.graph_;
        if (source.build_) {
            if (!parent_.context)
                throw Error(CW_E_INVALID, "a lambda can be a body only if the graph's context was "
                                          "given to Graph::adopt or Graph::share");
            Body body(parent_.context, bindings_);
            source.build_.get()->run(nullptr, &body);
            graph = body;
        }
        if (graph)
            parent_.host_nodes.add_those_of(graph.state().host_nodes);
        graphs_.push_back(graph);
        return graph.get();
    }

    template <typename Function, typename Desc>
    Node add(Function function, cw_graph *graph, Desc &node) const {
        const std::vector<cw_binding> views = bindings_.views();
        node.bind = views.data();
        node.bind_count = views.size();
        return query<Node>(function, graph, &node);
    }

  private:
    GraphState &parent_;
    Bindings bindings_;
    std::vector<Graph> graphs_;
};

template <typename Self, typename Desc> class NodeWithBodies : public NodeBuilder<Self, Desc> {
  public:
    // Binds an input of the bodies to a value of the enclosing graph.
    [[nodiscard]] Self bind(const Text &input, const Value &value) const {
        Bindings more = bindings_;
        more.add(input, value);
        return this->with(&NodeWithBodies::bindings_, std::move(more));
    }

  protected:
    Bodies start_bodies(GraphState &parent) const {
        return {parent, bindings_};
    }

  private:
    Bindings bindings_;
};

} // namespace detail

class [[nodiscard]] Subgraph : public detail::NodeWithBodies<Subgraph, cw_subgraph_desc> {
  public:
    explicit Subgraph(BodySource body) : body_(std::move(body)) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &state) const {
        detail::Bodies bodies = start_bodies(state);
        cw_subgraph_desc node = head();
        node.graph = bodies.build(body_);
        return bodies.add(cw_graph_add_subgraph, graph, node);
    }

    BodySource body_;
};

// A condition is four bytes of memory that the device reads, an integer, or an input for one.
class [[nodiscard]] If : public detail::NodeWithBodies<If, cw_if_desc> {
  public:
    If(const Value &condition, BodySource body) : condition_(condition), body_(std::move(body)) {
    }

    If else_body(const BodySource &body) const {
        return with(&If::else_body_, body);
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &state) const {
        detail::Bodies bodies = start_bodies(state);
        cw_if_desc node = head();
        node.condition = condition_.get();
        node.body = bodies.build(body_);
        node.else_body = bodies.build(else_body_);
        return bodies.add(cw_graph_add_if, graph, node);
    }

    Value condition_;
    BodySource body_;
    BodySource else_body_ = nullptr;
};

// Runs the body whose index is the condition.
class [[nodiscard]] Switch : public detail::NodeWithBodies<Switch, cw_switch_desc> {
  public:
    Switch(const Value &condition, std::vector<BodySource> bodies)
        : condition_(condition), bodies_(std::move(bodies)) {
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &state) const {
        detail::Bodies bodies = start_bodies(state);
        std::vector<cw_graph *> graphs;
        graphs.reserve(bodies_.size());
        for (const BodySource &body : bodies_)
            graphs.push_back(bodies.build(body));
        cw_switch_desc node = head();
        node.condition = condition_.get();
        node.bodies = graphs.data();
        node.body_count = graphs.size();
        return bodies.add(cw_graph_add_switch, graph, node);
    }

    Value condition_;
    std::vector<BodySource> bodies_;
};

// It needs a condition in memory, a limit on its iterations, or both.
class [[nodiscard]] While : public detail::NodeWithBodies<While, cw_while_desc> {
  public:
    explicit While(BodySource body) : body_(std::move(body)) {
    }
    While(const Value &condition, BodySource body)
        : condition_(detail::required(condition)), body_(std::move(body)) {
    }

    While max_iterations(const Integer &count) const {
        return with(&cw_while_desc::max_iterations, count.get());
    }

    // Memory for a uint32_t that counts the completed iterations.
    While passes(const Memory &counter) const {
        return with(&While::passes_, detail::required(counter));
    }

  private:
    friend Builder;
    friend class Graph;

    Node add_to(cw_graph *graph, detail::GraphState &state) const {
        detail::Bodies bodies = start_bodies(state);
        cw_while_desc node = head();
        node.condition = condition_.get();
        node.body = bodies.build(body_);
        node.passes = passes_.get();
        return bodies.add(cw_graph_add_while, graph, node);
    }

    Value condition_;
    BodySource body_;
    Value passes_;
};

} // namespace cw

#endif
