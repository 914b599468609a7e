here := $(dir $(MAKEFILE_LIST))
flags := -I$(here)../.. -gencode arch=compute_80,code=sm_80

program: main.o shapes.o
	$(CUDACXX) $(flags) $^ -o $@

%.o: $(here)%.cu
	$(CUDACXX) $(flags) -dc $< -o $@
