#include "report/symbols/demangle.h"

#include "base/buffer.h"

#include <criterion/criterion.h>

TestSuite(demangle, .timeout = 300);

Test(demangle, gives_names_as_people_write_them)
{
	static const char *const cases[][3] = {
		{"_ZN6shapes6Square4areaEi", "shapes::Square::area", "shapes::Square::area(int)"},
		{"_Z4workv.cold", "work.cold", "work().cold"},
		{"_Znwm@plt", "operator new@plt", "operator new(unsigned long)@plt"},
		{"_ZL4workv.llvm.123", "work", "work()"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"},
		{"_ZN29_$LT$a..B$u20$as$u20$c..D$GT$3run17h0123456789abcdefE.cold",
		 "<a::B as c::D>::run.cold", "<a::B as c::D>::run.cold"},
		{"_RNvNtCs1234_7mycrate6shapes4area", "mycrate::shapes::area",
		 "mycrate::shapes::area"},
	};
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (int with_parameters = 0; with_parameters < 2; with_parameters++) {
			AUTO_FREE char *name = demangle(cases[i][0], with_parameters);
			cr_assert_str_eq(name ?: "", cases[i][1 + with_parameters]);
		}
	}
}

Test(demangle, leaves_other_names_alone)
{
	static const char *const plain[] = {"",	  "i",	  "main", "main.(*wheel).spin",
					    "_Z", "_Run", "_ZN"};
	for (size_t i = 0; i < ARRAY_LEN(plain); i++)
		cr_assert_null(demangle(plain[i], true), "%s", plain[i]);
}

Test(demangle, refuses_a_name_that_doubles_again_and_again)
{
	AUTO_BUFFER symbol = {};
	buffer_add_text(&symbol, "_Z1f1A1BIS_S_E");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
		buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
		AUTO_FREE char *name = demangle(buffer_string(&symbol), true);
		cr_assert(*digit > '5' || name);
		cr_assert(*digit < 'Z' || !name);
	}
}
