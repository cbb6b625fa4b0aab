// The linker drops `unused` and leaves its lines at address 0, from where they reach over `main`.
#define TIMES_10(code) code code code code code code code code code code

void unused(void);

void unused(void)
{
	TIMES_10(TIMES_10(__asm__ volatile(".fill 128, 1, 0x90");))
}

int main(void)
{
	__asm__ volatile(".fill 256, 1, 0x90");
	return 0;
}
