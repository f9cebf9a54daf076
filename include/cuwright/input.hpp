// Typed inputs and derived values, and the integers that a node may take from them.
#ifndef CUWRIGHT_INPUT_HPP
#define CUWRIGHT_INPUT_HPP

#include "callback.hpp"
#include "value.hpp"

#include <type_traits>

namespace cw {

class Body;

namespace detail {

template <std::size_t Capacity> class Assignments;

// A value that a graph made, which stands for a T. One for memory is itself a Memory.
template <typename T> class Typed : public std::conditional_t<is_data<T>, Value, T> {
    using Base = std::conditional_t<is_data<T>, Value, T>;

  public:
    Typed() : Base(cw_value{}) {
    }
    Typed(const cw_value &value, const Value &initial) : Base(value), initial_(initial) {
    }

  private:
    friend class cw::Body;
    Value initial_; // for the input that stands for it in a body
};

template <typename T> T type_of_typed(const Typed<T> &);

template <typename T, typename = void> struct TypeOf {
    using type = std::conditional_t<
        std::is_convertible_v<const T &, Memory>, Memory,
        std::conditional_t<is_data<T> || std::is_same_v<T, Texture> || std::is_same_v<T, Surface>,
                           T, Value>>;
};
template <typename T> struct TypeOf<T, std::void_t<decltype(type_of_typed(std::declval<T>()))>> {
    using type = decltype(type_of_typed(std::declval<T>()));
};

// What an argument stands for: a scalar, a struct, Memory, Texture, Surface, or Value if its type
// does not say. For an Input<float> it is float, and for a Buffer it is Memory.
template <typename T> using StandsFor = typename TypeOf<T>::type;

// Whether a value that is known at run time could be the value of an Input<T>.
template <typename T> bool can_stand_for(const cw_value &value) noexcept {
    if constexpr (is_data<T>)
        return holds<T>(value);
    else if constexpr (std::is_same_v<T, Memory>)
        return value.kind >= CW_VALUE_NULL && value.kind <= CW_VALUE_UNSET;
    else if constexpr (std::is_same_v<T, Texture>)
        return value.kind == CW_VALUE_TEXTURE;
    else if constexpr (std::is_same_v<T, Surface>)
        return value.kind == CW_VALUE_SURFACE;
    else
        return true;
}

} // namespace detail

// A new value for an input, from Input::to, for Exec::set or Exec::launch.
template <typename T> class [[nodiscard]] Assignment {
  public:
    Assignment(const cw_value &input, const T &value) : input_(input), value_(value) {
    }

    // For a std::vector of assignments to inputs of different types.
    template <typename From,
              detail::Require<std::is_same_v<T, Value> && !std::is_same_v<From, Value>> = 0>
    Assignment(const Assignment<From> &other)
        : input_(other.input_), value_(other.value_), destroy_(other.destroy_) {
    }

    // Calls function() once the input has another value, or the exec is gone, and the launches that
    // saw this value are done. It can free the memory. It is called once for each call that is
    // given this assignment, even one that throws.
    template <typename Function> Assignment destroy(Function function) const {
        Assignment result = *this;
        result.destroy_ = detail::make_destroy_callback(std::move(function));
        return result;
    }

  private:
    template <std::size_t> friend class detail::Assignments;
    template <typename> friend class Assignment;

    cw_value input_;
    T value_;
    detail::Ref<detail::Callback> destroy_;
};

// A value that each exec can change. T is a scalar, a trivially copyable struct, Memory, Texture or
// Surface. An Input<Value> takes any value, and its type is checked when it is set.
template <typename T> class Input : public detail::Typed<T> {
  public:
    using detail::Typed<T>::Typed;

    // It takes a T, or a narrower number of the same sort.
    template <typename From, detail::Require<detail::is_lossless<From, T>()> = 0>
    Assignment<T> to(const From &value) const {
        return {this->get(), static_cast<T>(value)};
    }
};

// A value that follows others. It goes wherever an input does, but cannot be set.
template <typename T> class Derived : public detail::Typed<T> {
  public:
    using detail::Typed<T>::Typed;
};

// A count, a size or a switch of a node: an integer, or an input or a derived value for one.
class Integer {
    template <typename T>
    static constexpr bool could_be_one =
        detail::is_integer<T> || std::is_enum_v<T> || std::is_same_v<T, Value>;

  public:
    // A field that is left out.
    Integer() noexcept = default;

    template <typename T, detail::Require<detail::is_value<T> && !detail::is_struct_builder<T>> = 0,
              detail::Require<could_be_one<detail::StandsFor<T>>> = 0>
    Integer(const T &value) : value_(detail::view(value)) {
        if constexpr (detail::is_integer<T> || std::is_enum_v<T>) {
            const auto number = static_cast<std::uint64_t>(value);
            literal_ = number <= UINT32_MAX ? static_cast<std::uint32_t>(number) : 0;
        } else if (detail::required(value).get().kind > CW_VALUE_F64 &&
                   value_.kind != CW_VALUE_INPUT && value_.kind != CW_VALUE_DERIVED) {
            throw Error(CW_E_MISMATCH, "memory, bytes or a texture was given for an integer");
        }
    }

    const cw_value &get() const noexcept {
        return value_;
    }

    // The number, if it is a plain one from 1 to UINT32_MAX, and otherwise 0.
    std::uint32_t literal() const noexcept {
        return literal_;
    }

  private:
    cw_value value_{};
    std::uint32_t literal_ = 0;
};

} // namespace cw

#endif
