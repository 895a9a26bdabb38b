# The GPU workstation's environment. From the top of the checkout:
#     conda env create -f environment.yml
# CuPy, cuDF and cuML come as NVIDIA's wheels, which bring their own CUDA 13 libraries.
name: termsieve
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -e .[gpu,test]
