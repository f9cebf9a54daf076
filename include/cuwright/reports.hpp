// Schedules, which list the steps of a launch, and profiles, which say where it spent its time.
#ifndef CUWRIGHT_REPORTS_HPP
#define CUWRIGHT_REPORTS_HPP

#include "handle.hpp"
#include "parameters.hpp"

#include <vector>

namespace cw {

class Schedule : public Handle<Schedule, cw_schedule> {
  public:
    using Handle::Handle;

    cw_schedule_info info() const {
        return detail::query_info<cw_schedule_info>(cw_schedule_get_info, get());
    }
    std::vector<Info<cw_step_info, cw_schedule>> steps() const {
        return detail::list_infos<cw_step_info>(*this, cw_schedule_get_step, info().step_count);
    }
    void write_dot(const Text &path) const {
        detail::call(cw_schedule_write_dot, get(), path.get());
    }
};

class Profile : public Handle<Profile, cw_profile> {
  public:
    using Handle::Handle;

    cw_profile_info info() const {
        return detail::query_info<cw_profile_info>(cw_profile_get_info, get());
    }
    std::vector<Info<cw_span_info, cw_profile>> spans() const {
        return detail::list_infos<cw_span_info>(*this, cw_profile_get_span, info().span_count);
    }
    void write_trace(const Text &path) const {
        detail::call(cw_profile_write_trace, get(), path.get());
    }
};

} // namespace cw

#endif
