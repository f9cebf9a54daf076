// What the builders of all nodes have in common.
#ifndef CUWRIGHT_NODE_HPP
#define CUWRIGHT_NODE_HPP

#include "builder.hpp"
#include "context.hpp"
#include "host_exceptions.hpp"
#include "input.hpp"

#include <vector>

namespace cw {

// The number of a node in its graph.
using Node = cw_node;

namespace detail {

// What the copies of a Graph share, besides the cw_graph.
struct GraphState {
    Context context = nullptr; // for the bodies that lambdas build
    HostNodes host_nodes;
};

// Graph::add calls a builder's add_to(cw_graph *, GraphState &).
template <typename Self, typename Desc> class NodeBuilder : protected Builder<Self, Desc> {
  public:
    [[nodiscard]] Self name(const Text &text) const {
        return this->with(&NodeBuilder::name_, text);
    }

    // Adds to the nodes that it follows although no memory says so.
    [[nodiscard]] Self after(Node node) const {
        return after(std::vector<Node>{node});
    }
    [[nodiscard]] Self after(std::initializer_list<Node> nodes) const {
        return after(std::vector<Node>(nodes));
    }
    [[nodiscard]] Self after(std::vector<Node> nodes) const {
        nodes.insert(nodes.begin(), after_.begin(), after_.end());
        return this->with(&NodeBuilder::after_, std::move(nodes));
    }

    // While it is false or 0, the node does nothing. Alloc and free nodes have no such switch.
    template <typename Fields = Desc, typename = decltype(Fields::enabled)>
    [[nodiscard]] Self enabled(const Integer &on) const {
        return this->with(&Fields::enabled, on.get());
    }

  protected:
    // The descriptor, with the fields that are set here. It points into this builder.
    Desc head() const noexcept {
        Desc result = this->desc();
        result.name = name_.get();
        result.after = after_.data();
        result.after_count = after_.size();
        return result;
    }

  private:
    Text name_;
    std::vector<Node> after_;
};

template <typename Self, typename Desc> class NodeWithUses : public NodeBuilder<Self, Desc> {
  public:
    // The memory that it touches other than through arguments. An empty list declares that there is
    // none. Without this call, the node has the default that cuwright.h describes.
    [[nodiscard]] Self uses(std::vector<Value> memory) const {
        if (memory.empty())
            memory.emplace_back(nullptr);
        return this->with(&NodeWithUses::uses_, ValueList(std::move(memory)));
    }
    template <typename... Args, Require<(is_value<Args> && ...)> = 0>
    [[nodiscard]] Self uses(const Args &...memory) const {
        return uses(std::vector<Value>{Value(memory)...});
    }

  protected:
    Desc head_and_uses() const noexcept {
        Desc result = this->head();
        result.uses = uses_.data();
        result.use_count = uses_.size();
        return result;
    }

  private:
    ValueList uses_;
};

} // namespace detail
} // namespace cw

#endif
