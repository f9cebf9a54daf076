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

// It points into the assignments, and allocates only for more than `Capacity` of them. The library
// calls each `destroy` even for a value that it refuses, and so does this if no call gets that far.
template <std::size_t Capacity> class Assignments {
  public:
    template <typename... Types>
    explicit Assignments(const Assignment<Types> &...assignments) : items_(sizeof...(Types)) {
        (add(assignments), ...);
    }
    explicit Assignments(const AssignmentVector &assignments) : items_(assignments.size()) {
        for (const auto &assignment : assignments)
            add(assignment);
    }
    Assignments(const Assignments &) = delete;
    Assignments &operator=(const Assignments &) = delete;
    ~Assignments() {
        for (std::size_t i = 0; i < count_; i++)
            if (const cw_assignment &item = items_.data()[i]; item.destroy)
                item.destroy(item.user);
    }

    // Calls function(exec, assignments, count, args...).
    template <typename Function, typename... Args>
    void pass_to(Function function, cw_exec *exec, Args... args) {
        detail::call(function, exec, items_.data(), std::exchange(count_, 0), args...);
    }

  private:
    template <typename T> void add(const Assignment<T> &assignment) noexcept {
        Callback *destroy = Ref<Callback>::retain(assignment.destroy_.get());
        items_.data()[count_++] = {assignment.input_, detail::view(assignment.value_), destroy,
                                   destroy ? run_and_release_callback : nullptr};
    }

    Scratch<cw_assignment, Capacity> items_;
    std::size_t count_ = 0;
};

template <typename... Changes>
using AssignmentsFor =
    Assignments<(std::is_same_v<Changes, AssignmentVector> || ...) ? usual_capacity
                                                                   : sizeof...(Changes)>;

} // namespace cw::detail

#endif
