// What must compile, and what must not. Each refusal stands beside a call that differs only in the
// refused type, which shows that the test itself is well formed.
#ifndef CW_TESTS_CXX_TYPES_HPP
#define CW_TESTS_CXX_TYPES_HPP

#include <cuwright.hpp>
#include <members.h>

namespace types {

using std::declval;

#define DETECT(name, ...)                                                                         \
    template <typename A, typename B = void, typename = void> inline constexpr bool name = false; \
    template <typename A, typename B>                                                             \
    inline constexpr bool name<A, B, std::void_t<decltype(__VA_ARGS__)>> = true

enum class Mode : unsigned char { off, on };
using Floats = std::vector<float>;

DETECT(sets, declval<cw::Exec>().set(declval<A>(), declval<B>()));
DETECT(assigns, declval<A>().to(declval<B>()));
template <typename T, typename From, bool Wanted>
inline constexpr bool settable =
    sets<cw::Input<T>, From> == Wanted &&assigns<cw::Input<T>, From> == Wanted;
static_assert(settable<float, float, true> && settable<double, float, true>);
static_assert(settable<float, double, false> && settable<float, int, false>);
static_assert(settable<long, unsigned, true> && settable<int, long, false>);
static_assert(settable<unsigned, int, false> && settable<int, unsigned, false>);
static_assert(settable<int, float, false> && settable<int, bool, false>);
static_assert(settable<bool, bool, true> && settable<bool, int, false>);
static_assert(settable<Mode, Mode, true> && settable<Mode, unsigned char, false>);
static_assert(settable<span, span, true> && settable<span, sampler, false>);
static_assert(settable<cw::Memory, cw::Buffer, true> && settable<cw::Memory, std::nullptr_t, true>);
static_assert(settable<cw::Memory, float *, false> && settable<cw::Memory, long, false>);
static_assert(settable<cw::Texture, cw::Texture, true> &&
              settable<cw::Texture, cw::Surface, false>);
static_assert(settable<float, cw::Buffer, false> && settable<cw::Value, float, true>);
static_assert(settable<cw::Value, float *, false>);
static_assert(!sets<cw::Derived<float>, float> && !assigns<cw::Derived<float>, float>);

DETECT(starts_as, declval<cw::Graph>().input<A>("", declval<B>()));
static_assert(starts_as<double, float> && !starts_as<float, double>);

DETECT(runs, declval<cw::Graph>().run(declval<cw::Kernel>(), declval<A>()));
DETECT(launches, declval<cw::Kernel>().launch(declval<A>()));
template <typename T, bool Wanted>
inline constexpr bool argument =
    runs<T> == Wanted &&launches<T> == Wanted &&std::is_convertible_v<T, cw::Value> == Wanted;
static_assert(argument<char, true> && argument<Mode, true> && argument<std::array<int, 2>, true>);
static_assert(argument<cw::Symbol, true> && argument<cw::Struct<span>, true>);
static_assert(argument<float *, false> && argument<const void *, false>);
static_assert(argument<float (&)[2], false> && argument<const char (&)[8], false>);
static_assert(argument<Floats, false> && argument<std::string_view, false>);
static_assert(argument<cw::Span<float>, false> && argument<long double, false>);
static_assert(argument<cw::Module, false>);

DETECT(is_host_memory, cw::host(declval<A>()));
static_assert(is_host_memory<Floats &> && is_host_memory<const Floats &>);
static_assert(!is_host_memory<Floats> && !is_host_memory<const Floats>);
static_assert(!is_host_memory<float *&> && !is_host_memory<std::vector<std::string> &>);

DETECT(counts, declval<cw::Kernel>().threads(declval<A>()));
static_assert(counts<std::size_t> && counts<cw::Input<int>> && counts<cw::Derived<unsigned>>);
static_assert(!counts<double> && !counts<cw::Input<float>> && !counts<cw::Buffer>);
static_assert(std::is_constructible_v<cw::Buffer, cw::Context, int>);
static_assert(!std::is_constructible_v<cw::Buffer, cw::Context, double>);

DETECT(has_switch, declval<A>().enabled(false));
static_assert(has_switch<cw::Fill> && !has_switch<cw::Alloc> && !has_switch<cw::Free>);

DETECT(is_member, cw::Struct<span>().set(declval<A>(), declval<B>()));
using Pointer = decltype(&span::data);
using Count = decltype(&span::count);
static_assert(is_member<Pointer, cw::Buffer> && !is_member<Pointer, int *>);
static_assert(is_member<Count, cw::Input<unsigned>> && !is_member<Count, cw::Input<float>>);
static_assert(is_member<Count, unsigned short> && !is_member<Count, long>);
static_assert(!is_member<Count, cw::Buffer> && !is_member<Pointer, long>);

template <typename Param> struct Takes { void operator()(Param) const; };
template <typename Param, typename Arg>
inline constexpr bool receives = std::is_constructible_v<cw::HostCall, Takes<Param>, Arg>;
static_assert(receives<double, cw::Input<double>> && !receives<float, cw::Input<double>>);
static_assert(receives<cw::Span<const int>, cw::Buffer> && !receives<int *, cw::Buffer>);
static_assert(!std::is_constructible_v<cw::HostCall, Takes<int>>);

} // namespace types

#endif
