// The C form of the assignments that one call of an Exec is given.
#ifndef CUWRIGHT_ASSIGNMENTS_HPP
#define CUWRIGHT_ASSIGNMENTS_HPP

#include "input.hpp"

#include <vector>

namespace cw::detail {

using AssignmentVector = std::vector<Assignment<Value>>;

// A call takes any number of assignments, or one vector of them.
template <typename... Changes> inline constexpr bool are_assignments = false;
template <typename... Types> inline constexpr bool are_assignments<Assignment<Types>...> = true;
template <> inline constexpr bool are_assignments<AssignmentVector> = true;

// It points into the assignments, and allocates only for more than `Capacity` of them.
template <std::size_t Capacity> class Assignments {
  public:
    template <typename... Types>
    explicit Assignments(const Assignment<Types> &...assignments)
        : items_(sizeof...(Types)), offers_(sizeof...(Types)) {
        (add(assignments), ...);
    }
    explicit Assignments(const AssignmentVector &assignments)
        : items_(assignments.size()), offers_(assignments.size()) {
        for (const auto &assignment : assignments)
            add(assignment);
    }

    const cw_assignment *data() noexcept {
        return items_.data();
    }
    std::size_t size() const noexcept {
        return count_;
    }
    bool has_destroy() const noexcept {
        return has_destroy_;
    }
    void accepted() noexcept {
        for (std::size_t i = 0; i < count_; i++)
            offers_.data()[i].accepted();
    }

  private:
    template <typename T> void add(const Assignment<T> &assignment) noexcept {
        cw_assignment &item = items_.data()[count_];
        item.input = assignment.input_;
        item.value = detail::view(assignment.value_);
        offers_.data()[count_++] = Offer(item, assignment.destroy_, run_and_release_callback);
        has_destroy_ = has_destroy_ || item.destroy != nullptr;
    }

    Scratch<cw_assignment, Capacity> items_;
    Scratch<Offer, Capacity> offers_;
    std::size_t count_ = 0;
    bool has_destroy_ = false;
};

template <typename... Changes>
using AssignmentsFor =
    Assignments<(std::is_same_v<Changes, AssignmentVector> || ...) ? usual_capacity
                                                                   : sizeof...(Changes)>;

} // namespace cw::detail

#endif
