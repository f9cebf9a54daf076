// A struct by value, some of whose members are memory or inputs.
#ifndef CUWRIGHT_STRUCT_HPP
#define CUWRIGHT_STRUCT_HPP

#include "input.hpp"

#include <vector>

namespace cw {

//     cw::Struct<Plane>().set(&Plane::pixels, frame).set(&Plane::pitch, pitch)
//
// Members that are not set keep their values from `base`, or are zeros.
template <typename T> class [[nodiscard]] Struct {
    static_assert(detail::is_plain_struct<T>(), "the struct must be trivially copyable");

    template <typename Member, typename From> static constexpr bool fits() {
        using Given = detail::StandsFor<From>;
        if constexpr (detail::is_struct_builder<From>)
            return std::is_same_v<From, Struct<Member>>;
        else if constexpr (detail::is_data<From>)
            return detail::is_data<Member> && detail::is_lossless<From, Member>();
        else if constexpr (detail::is_data<Given>)
            return std::is_same_v<Given, Member>;
        else if constexpr (std::is_same_v<Given, Value>)
            return detail::is_value<From>;
        else // A CUdeviceptr, a texture object and a surface object are 64-bit integers.
            return (std::is_pointer_v<Member> && std::is_same_v<Given, Memory>) ||
                   (detail::is_integer<Member> && sizeof(Member) == sizeof(std::uint64_t));
    }

  public:
    Struct() : base_() {
    }
    explicit Struct(const T &base) : base_(base) {
    }

    // A pointer takes memory. Any other member takes a value or an input of its own type.
    template <typename Member, typename From, detail::Require<fits<Member, From>()> = 0>
    Struct set(Member T::*member, const From &value) const {
        const auto offset =
            static_cast<std::size_t>(reinterpret_cast<const char *>(&(base_.*member)) -
                                     reinterpret_cast<const char *>(std::addressof(base_)));
        if constexpr (detail::is_data<From>) {
            return set_at(offset, static_cast<Member>(value));
        } else {
            const cw_value given = detail::view(value);
            const bool is_sized = given.kind != CW_VALUE_NONE && given.kind <= CW_VALUE_BYTES;
            if (is_sized && given.size != sizeof(Member))
                throw Error(CW_E_MISMATCH, "a member of " + std::to_string(sizeof(Member)) +
                                               " bytes was given " + std::to_string(given.size));
            return set_at(offset, value);
        }
    }

    // For what a pointer to member cannot name, such as an item of an array.
    Struct set_at(Size offset, const Value &value) const {
        Struct result = *this;
        std::size_t index = 0;
        while (index < fields_.size() && fields_[index].offset != offset.get())
            index++;
        if (index == fields_.size()) {
            result.fields_.emplace_back();
            result.owners_.emplace_back();
        }
        result.owners_[index] = value;
        result.fields_[index] = {offset.get(), value.get()};
        return result;
    }

    // The C value, which points into this object.
    cw_value get() const noexcept {
        return cw_struct(std::addressof(base_), sizeof base_, fields_.data(), fields_.size());
    }

  private:
    T base_;
    std::vector<cw_field> fields_;
    std::vector<Value> owners_;
};

} // namespace cw

#endif
