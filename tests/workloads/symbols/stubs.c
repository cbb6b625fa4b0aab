// Each call_NAME calls NAME through a PLT stub. Needs no headers, so it builds for any machine.
int abs(int), rand(void), toupper(int), picked(void);
int call_abs(int value), call_rand(void), call_toupper(int value), call_picked(void);
int (*address_of_toupper(void))(int);

int call_abs(int value)
{
	return abs(value) + 1;
}

int call_rand(void)
{
	return rand() + 1;
}

// Taking its address too moves the stub to .plt.got.
int call_toupper(int value)
{
	return toupper(value) + 1;
}

int (*address_of_toupper(void))(int)
{
	return toupper;
}

static int plain(void)
{
	return 1;
}

__attribute__((used)) static int (*pick(void))(void)
{
	return plain;
}

// Its slot has an IRELATIVE relocation, which names no symbol.
__attribute__((ifunc("pick"), visibility("hidden"))) int picked(void);

int call_picked(void)
{
	return picked() + 1;
}
