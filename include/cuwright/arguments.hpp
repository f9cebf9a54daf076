// Calls a lambda with the current values of its node's arguments, in their C++ types.
//
//     a scalar or a struct, or an input for one   that type
//     memory                                      a Span of any type
//     a texture or a surface                      the object, as a std::uint64_t
//     a Value, which has no C++ type              a cw_value
//
// In place of separate arguments there can be one std::vector<Value>, which arrives as a
// Span<const cw_value>.
#ifndef CUWRIGHT_ARGUMENTS_HPP
#define CUWRIGHT_ARGUMENTS_HPP

#include "input.hpp"

#include <type_traits>
#include <utility>

namespace cw::detail {

template <typename T> auto receive(const cw_value &value) {
    if constexpr (is_data<T>)
        return value_as<T>(value);
    else if constexpr (std::is_same_v<T, Memory>)
        return value_as<Span<std::byte>>(value);
    else if constexpr (std::is_same_v<T, Value>)
        return value;
    else
        return value.as.u64;
}

template <typename... Types> struct TypeList {};

// The types of a function's parameters. Those of a generic lambda are unknown, and cannot narrow.
template <typename Result, typename... Params>
TypeList<Params...> parameters_of(Result (*)(Params...));
template <typename Result, typename Class, typename... Params>
TypeList<Params...> parameters_of(Result (Class::*)(Params...));
template <typename Result, typename Class, typename... Params>
TypeList<Params...> parameters_of(Result (Class::*)(Params...) const);
template <typename Function>
auto parameters_of(const Function &) -> decltype(detail::parameters_of(&Function::operator()));

template <typename... Params, typename... Given>
constexpr bool none_narrows(TypeList<Params...>, TypeList<Given...>) {
    if constexpr (sizeof...(Params) == sizeof...(Given))
        return ((!is_scalar<Given> || is_lossless<Given, std::decay_t<Params>>()) && ...);
    else
        return false;
}

template <typename Function, typename Given, typename = void> inline constexpr bool is_exact = true;
template <typename Function, typename Given>
inline constexpr bool
    is_exact<Function, Given,
             std::void_t<decltype(detail::parameters_of(std::declval<Function>()))>> =
        none_narrows(decltype(detail::parameters_of(std::declval<Function>())){}, Given{});

template <typename Function, typename... Given>
inline constexpr bool takes =
    std::is_invocable_v<Function &, Given...> &&is_exact<Function, TypeList<Given...>>;

// The library ends a callback's arguments with an empty value.
inline Span<const cw_value> all_of(const cw_value *values) {
    std::size_t count = 0;
    while (values && values[count].kind != CW_VALUE_NONE)
        count++;
    return {values, count};
}

// `Leading` is what the lambda gets ahead of the arguments, which is a capture's stream.
template <typename... Args> struct Arguments {
    template <typename T> using Received = decltype(receive<StandsFor<T>>(cw_value{}));

    template <typename Function, typename... Leading> static constexpr bool suit() {
        if constexpr ((is_value<Args> && ...))
            return takes<Function, Leading..., Received<Args>...>;
        else
            return false;
    }

    static ValueList list(const Args &...args) {
        return ValueList(std::vector<Value>{Value(args)...});
    }

    template <typename Function, typename... Leading>
    static auto apply(Function &function, const cw_value *values, Leading... leading) {
        return apply_each(function, values, std::index_sequence_for<Args...>{}, leading...);
    }

    template <typename Function, std::size_t... Index, typename... Leading>
    static auto apply_each(Function &function, [[maybe_unused]] const cw_value *values,
                           std::index_sequence<Index...>, Leading... leading) {
        return function(leading..., receive<StandsFor<Args>>(values[Index])...);
    }
};

template <> struct Arguments<std::vector<Value>> {
    template <typename Function, typename... Leading> static constexpr bool suit() {
        return takes<Function, Leading..., Span<const cw_value>>;
    }

    static ValueList list(const std::vector<Value> &args) {
        return ValueList(args);
    }

    template <typename Function, typename... Leading>
    static auto apply(Function &function, const cw_value *values, Leading... leading) {
        return function(leading..., all_of(values));
    }
};

// For arguments that a job file chooses. The lambda's own parameters, after the leading ones, say
// what types they must have.
template <typename Function, typename... Params, std::size_t... Index, typename... Leading>
auto apply_checked(Function &function, const cw_value *values, TypeList<Params...>,
                   std::index_sequence<Index...>, Leading... leading) {
    const std::size_t count = all_of(values).size();
    if (count != sizeof...(Params))
        throw Error(CW_E_MISMATCH, "the function takes " + std::to_string(sizeof...(Params)) +
                                       " arguments, and the job gives it " + std::to_string(count));
    return function(leading..., value_as<std::decay_t<Params>>(values[Index])...);
}

template <typename Function, typename... Params, typename... Leading>
auto apply_declared(Function &function, const cw_value *values, TypeList<Params...> params,
                    Leading... leading) {
    if constexpr (std::is_same_v<TypeList<std::decay_t<Params>...>, TypeList<Span<const cw_value>>>)
        return function(leading..., all_of(values));
    else
        return apply_checked(function, values, params, std::index_sequence_for<Params...>{},
                             leading...);
}

template <typename First, typename... Rest>
TypeList<Rest...> without_first(TypeList<First, Rest...>);

// The status of a capture's lambda, which returns nothing, or a status for which 0 is success.
template <typename Function> int capture_status(Function function) {
    using Result = decltype(function());
    static_assert(std::is_void_v<Result> || std::is_enum_v<Result> || std::is_same_v<Result, int>,
                  "a capture returns nothing, or an int or an enum for which 0 is success");
    if constexpr (std::is_void_v<Result>) {
        function();
        return 0;
    } else {
        return static_cast<int>(function());
    }
}

} // namespace cw::detail

#endif
