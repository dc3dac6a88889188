// This file keeps Go code that npm packages carry out of the main module.
module js-tools
