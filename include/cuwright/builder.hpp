// The base of every class that fills a descriptor.
#ifndef CUWRIGHT_BUILDER_HPP
#define CUWRIGHT_BUILDER_HPP

#include "error.hpp"

#include <cstdint>

namespace cw::detail {

// The descriptor holds only what needs no owner. Pointers are put into a copy of it for each call.
template <typename Self, typename Desc> class Builder {
  protected:
    Self copy() const {
        return static_cast<const Self &>(*this);
    }

    // A copy in which a field of the descriptor, or a member of the builder, is `value`.
    template <typename Field, typename Class, typename T>
    Self with(Field Class::*field, T &&value) const {
        Self result = copy();
        if constexpr (std::is_same_v<Class, Desc>)
            result.desc().*field = std::forward<T>(value);
        else
            result.*field = std::forward<T>(value);
        return result;
    }

    Self with_flag(std::uint32_t flag, bool on) const {
        return with(&Desc::flags, on ? desc_.flags | flag : desc_.flags & ~flag);
    }

    Desc &desc() noexcept {
        return desc_;
    }
    const Desc &desc() const noexcept {
        return desc_;
    }

  private:
    Desc desc_ = sized<Desc>();
};

} // namespace cw::detail

#endif
