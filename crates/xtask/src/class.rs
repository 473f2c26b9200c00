//! What `serve --lan` tells the teacher.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::Result;
use qrcodegen::{QrCode, QrCodeEcc};
use twofold_catalogue::parts::Manifest;
use twofold_catalogue::{CATALOGUE, Model, add_ons};

use crate::site;

/// This computer's addresses on its networks, the private ones first.
pub fn addresses() -> Result<Vec<Ipv4Addr>> {
    let own = if_addrs::get_if_addrs()?.into_iter().filter_map(|interface| match interface.ip() {
        IpAddr::V4(address) if !address.is_loopback() && !address.is_link_local() => Some(address),
        _ => None,
    });
    let mut addresses: Vec<_> = own.collect();
    // Containers' bridges are usually in 172.16.0.0/12.
    addresses.sort_by_key(|address| (!address.is_private(), address.octets()[0] == 172));
    Ok(addresses)
}

/// Two rows of modules on each line, black on white whatever the terminal's colours.
fn qr_code(text: &str) -> Result<String> {
    const QUIET_ZONE: i32 = 4;
    let code = QrCode::encode_text(text, QrCodeEcc::Low)?;
    let side = -QUIET_ZONE..code.size() + QUIET_ZONE;
    let line = |y: i32| {
        let block =
            |x| [' ', '▀', '▄', '█'][usize::from(code.get_module(x, y)) + 2 * usize::from(code.get_module(x, y + 1))];
        format!("\x1b[30;107m{}\x1b[0m\n", side.clone().map(block).collect::<String>())
    };
    Ok(side.clone().step_by(2).map(line).collect())
}

pub fn announcement(addresses: &[Ipv4Addr], port: u16) -> Result<String> {
    let Some((first, others)) = addresses.split_first() else {
        return Ok("This computer is on no network, so pupils cannot reach it yet. Join the class's network, and run this again.".into());
    };
    let (address, shared) = (
        format!("http://{first}:{port}/"),
        site::page_bytes()? + CATALOGUE.helpers().map(|model| model.bytes).sum::<u64>(),
    );
    let mut text = format!("Pupils open {address}\n\n{}\n", qr_code(&address)?);
    let is_served = |model: &&Model| site::folder().join(Manifest::path(&model.id)).exists();
    for model in CATALOGUE.chat.iter().chain(CATALOGUE.on_request().iter().filter(is_served)) {
        let megabytes = (model.bytes + shared + add_ons::trained_bytes(Some(model))).div_ceil(1_000_000);
        text +=
            &format!("With {}, each pupil downloads about {megabytes} MB: {address}?model={}\n", model.name, model.id);
    }
    text.extend(others.iter().map(|other| format!("On another of this computer's networks: http://{other}:{port}/\n")));
    Ok(text
        + "\nAt that address the model runs on one thread, and an offline start is unavailable. So is work that was\n\
           saved under another address: move it with a backup. Anyone on the network can fetch dist/, and nothing else.")
}
